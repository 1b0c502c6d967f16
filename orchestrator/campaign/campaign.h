/*
 * A campaign as a pure state machine: events in, actions out. It does no I/O and has no clock, so
 * the same code runs a real fleet and a simulated one.
 */
#pragma once

#include "campaign/job/output.h"
#include "model/record.h"
#include "model/roster.h"
#include "model/settings.h"

struct event {
    enum event_kind {
        EVENT_NODE_READY, /* `node`, `report` */
        EVENT_NODE_LOST,  /* `node`, `loss`; at any time, and before the end of the node's job */
        EVENT_JOB_DONE,   /* `result`; exactly one for each job */
        EVENT_START,      /* first of all */
        EVENT_STOP,       /* `reason`, `cut_short`: conclude from what is known */
    } kind;
    int64_t now_ms;
    size_t node;
    const struct node_report *report;
    struct node_loss loss;
    const struct job_result *result;
    const char *reason;
    const struct job_result *const
        *cut_short; /* what the running jobs had measured; each is `broken` */
    size_t cut_short_count;
    bool out_of_time; /* the stop is that of --deadline, so the verdicts so far stand */
};

struct campaign;

/* Both arguments must outlive the campaign. It waits for every node to be ready or lost. */
struct campaign *campaign_create(const struct settings *settings, const struct roster *roster);

const struct actions *campaign_step(struct campaign *c, const struct event *event);

/* Accepts NULL. */
void campaign_destroy(struct campaign *c);
