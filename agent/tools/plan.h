/* Which tool runs on which device, and why the others do not. */
#pragma once

#include "agent/tools/table.h"

struct tool_job {
    const struct tool *tool;
    size_t result; /* its place in the results */
    int card;      /* jobs of one card share this number; UNKNOWN for the whole node */
};

struct tool_plan {
    struct tool_job *jobs;
    size_t job_count;
    int card_count;
};

/* Adds every result to `results`, and a job for each that is not settled without running a tool. */
void tool_plan_make(const struct node_facts *facts, struct tool_results *results,
                    struct tool_plan *plan);
