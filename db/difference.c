#include "db/difference.h"

static const struct field difference_fields[] = {
    OBJECT_FIELD(struct difference, findings, followups_schema),
    OBJECT_FIELD(struct difference, changes, changes_schema),
    LIST_FIELD(struct difference, figures, figure_count, figure_change_schema),
};
const struct schema difference_schema = SCHEMA(struct difference, difference_fields);
