/* Asks a node that has just greeted for all that it can say by itself. */
#pragma once

#include "runner/agent.h"
#include "runner/intake_wait.h"

struct intake {
    struct agent *agent;
    const struct settings *settings;
    const struct roster_node *node;
    uv_loop_t *loop;
    struct node_report report;
    size_t step; /* the next */
    size_t probes_asked;
    struct intake_wait wait;
    bool unprovisioned; /* the refusal is of the node's setup, such as its secondary VNIC */
    /* `refusal` is NULL when the report is whole. Not called for an agent that is lost. */
    void (*on_done)(void *user, const char *refusal);
    void *user;
};

/* The caller has set all of `intake` but the report. */
void intake_start(struct intake *intake, const char *address);

void intake_free(struct intake *intake);

/*
 * An intake is a row of steps. A step returns false when it has nothing to do. Otherwise it has
 * asked the agent something, and calls intake_go_on when it is through.
 */
void intake_go_on(struct intake *intake);

/* Whether there is a reply to work with. If not, the intake is over. */
bool intake_accept(struct intake *intake, struct message *reply);
