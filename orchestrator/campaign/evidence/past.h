/* What an end's own results say of it, before anything is blamed. */
#pragma once

#include "campaign/evidence/parts.h"

/* Sets the aspects that it has failed, passed and proved, and which of its failures are open. */
void past_sum_up(const struct evidence *e, struct end *end);

/* Counts the partners of its failures, leaving out those that are accounted for. It needs chance.
 * Returns what `stuck` would be. */
unsigned past_count_partners(const struct evidence *e, struct end *end);

/* Whether the end's partner in this failure has shown elsewhere that it can do what failed. */
bool past_partner_is_good(const struct result *result, const struct end *end, enum trouble trouble);

/* How the two have done together since they last passed together in that respect. */
struct together {
    size_t failures;
    const struct result *first; /* of those */
    const struct result *last;
    bool passed; /* before that */
};

struct together past_together(const struct end *end, const struct end *other, unsigned aspects);

bool past_have_passed_together(const struct end *end, const struct end *other, unsigned aspects);
bool past_has_failed_with(const struct end *end, const struct end *other);

/* How many results it has passed in that respect with others since this failure. */
size_t past_passes_since(const struct end *end, const struct result *failure, unsigned aspects);

/* Its latest result without a failure, or NULL. */
const struct result *past_last_pass(const struct end *end);

/* Adds a partner to a set, and returns whether it was new. */
struct partners {
    const struct end *ends[RETESTS_MAX];
    uint8_t count;
};

bool partners_add(struct partners *set, const struct end *end);
