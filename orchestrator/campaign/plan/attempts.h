/* Which lanes each attempt of a pair runs, and what the pair comes to. */
#pragma once

#include "campaign/plan/plan.h"

enum {
    LOOPBACK_FAILURES = 2 /* of an HCA with itself, which are held against it */
};

/* Marks the legs that are due in the next attempt, and records it. False when there is to be none.
 */
bool attempts_begin(struct plan *plan, struct pair *pair);

/* Sets the status and reason of a pair that has run its course. */
void attempts_grade(struct plan *plan, const struct pair *pair, struct pair_record *record);
