/* What `diff` shows. */
#pragma once

#include "db/amend.h"
#include "model/change.h"

struct difference {
    int before; /* the two campaigns */
    int after;
    struct followups findings; /* those of `before`, then those that are new */
    struct changes changes;
    struct figure_change *figures; /* steepest fall first */
    size_t figure_count;
};

extern const struct schema difference_schema;
