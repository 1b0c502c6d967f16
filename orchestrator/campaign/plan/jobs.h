/* The jobs of an attempt: one check at a time, on the legs that are due. */
#pragma once

#include "campaign/plan/plan.h"

/* Starts the attempt's next job. False when none is left. */
bool jobs_issue(struct plan *plan, struct pair *pair);

/* The pair's running job, for the evidence to take in. */
struct batch *jobs_batch(const struct plan *plan, struct pair *pair);

/* Takes the states of the lanes from that batch, and sees which legs must go on. */
void jobs_finish(const struct plan *plan, struct pair *pair);

/* One failure of a program convicts nobody. Returns whether this job is to be run once more. */
bool jobs_repeat_after_crash(struct pair *pair, const struct job_result *result);
