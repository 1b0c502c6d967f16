/* Sets up a node whose agent has just greeted, and asks it for all that it can say by itself. */
#pragma once

#include "runner/agent.h"
#include "runner/region.h"

/* What the inspections of a campaign have in common. The caller sets the first three. */
struct inspections {
    const struct settings *settings;
    uv_loop_t *loop;
    /* `refusal` is NULL when the report is whole. Not called for an agent that is lost. */
    void (*on_done)(void *user, const char *refusal);
    struct region region; /* holds what the reports point to; the caller frees it */
    /* The last to go into the region. Nodes are much alike, so the next shares most of these. */
    struct node_facts facts;
    struct ip_programs programs;
    struct rdma_outcomes probes;
    struct tool_results tools;
};

/* The caller sets the first four, and zeroes the rest. */
struct inspection {
    struct inspections *all;
    struct agent *agent;
    const struct roster_node *node;
    void *user;
    struct node_report report;
    bool unprovisioned; /* the refusal is of the node's setup, such as its secondary VNIC */

    /* The rest is private. */
    size_t step; /* the one that waits for a reply, or else the next */
    struct rdma_outcomes probed;
    size_t probes_asked;
    struct readiness_wait {
        int64_t until_ms;
        int64_t settled_ms; /* until then, more ports may be about to come */
        size_t polls;
        size_t ready_ports;
    } wait;
};

void inspection_start(struct inspection *inspection, const char *address);

/* Accepts a zeroed struct. */
void inspection_free(struct inspection *inspection);
