/* What is left to do for an end. */
#pragma once

#include "campaign/plan/plan.h"

/* In rising order of urgency. */
enum need {
    NEED_NONE,
    NEED_BETTER, /* it has passed, but not with a partner or a load that proves it */
    NEED_COVER,  /* it has not been measured */
    NEED_ALONE,  /* it is slow, and has not been run without other load */
    NEED_RETEST,
};

enum need needs_of(const struct plan *plan, const struct end *end);

/* Whether the campaign is not whole until the end has been measured. */
bool needs_measuring(const struct evidence *e, const struct end *end);

/* Whether the node has the good rails that --rails asks for. Never without that option. */
bool needs_are_met(const struct evidence *e, size_t node);

/* Whether every partner so far was too slow to show what the end can carry. */
bool needs_faster_partner(const struct end *end);

/* Whether it has never had all of its node's working rails loaded beside it. */
bool needs_heavier_load(const struct evidence *e, const struct end *end);

/* Its latest failure that was slow, and that it has not passed since; or NULL. */
const struct result *needs_slow_result(const struct end *end);
