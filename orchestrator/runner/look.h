/* Looking at a node without loading it: for other people's jobs, and for --passive. */
#pragma once

#include "runner/exchange.h"
#include "runner/intake.h"

/* An intake step, for before any that could disturb a job. It fills in the report's `usage`. */
bool look_at_node(struct intake *intake);

/* Whether the look allows steps that could disturb a job. */
static inline bool look_allows_load(const struct intake *intake)
{
    return !intake->report.usage.signs.count || intake->settings->force;
}

/* The first step of a job with `look`. Its check starts only if neither node is to be spared. */
exchange_step_fn look_before_job;

/* The job of CHECK_LINKS, which reads the counters at end 0 of its lanes. */
extern const struct check_ops watch_ops;
