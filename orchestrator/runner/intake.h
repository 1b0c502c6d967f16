/* Asks a node that has just greeted for all that it can say by itself. */
#pragma once

#include "runner/agent.h"

struct intake {
    struct agent *agent;
    const struct settings *settings;
    struct node_report report;
    size_t probes_asked;
    /* `refusal` is NULL when the report is whole. Not called for an agent that is lost. */
    void (*on_done)(void *user, const char *refusal);
    void *user;
};

/* The caller has set all of `intake` but the report. */
void intake_start(struct intake *intake, const char *address);

void intake_free(struct intake *intake);
