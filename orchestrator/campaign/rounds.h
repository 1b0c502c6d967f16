/* Runs the pairs that are planned: starts their jobs, and hands each result to the evidence. */
#pragma once

#include "campaign/findings/filing.h"

struct rounds {
    struct evidence *e;
    struct plan *plan;
    struct findings *findings;
    size_t started; /* the number of the next pair to start */
    size_t running;
    size_t round_size;
    int64_t nearly_over_ms; /* since when only a few of the round's pairs are running; or 0 */
};

/* Closes the planning of a round. Returns whether it has any pairs. */
bool rounds_begin(struct rounds *r);

/* Starts what pairs it can. Returns whether the round is over, but for a few slow pairs at most. */
bool rounds_go_on(struct rounds *r, bool may_leave_stragglers);

void rounds_take_result(struct rounds *r, const struct job_result *result);

/* Ends every pair as unfinished. `cut_short` is what the running jobs had measured. */
void rounds_stop(struct rounds *r, const char *reason, const struct job_result *const *cut_short,
                 size_t count);
