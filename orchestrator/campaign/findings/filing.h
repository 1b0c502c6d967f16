/* The findings of a campaign, and what they make of each node and port. */
#pragma once

#include "campaign/plan/plan.h"

struct port_marks {
    enum hca_status accused;    /* by the latest verdicts */
    struct status_record shown; /* as last recorded */
    char *watched;              /* what --passive saw, in words, or NULL */
};

struct node_marks {
    struct port_marks *ports;
    enum node_status condemned; /* the best that findings which stand for good allow */
    enum node_status accused;   /* the same for the latest verdicts */
    bool unjudged_fault;        /* it showed one as a partner or a spare, which is only a note */
    const char *reason;         /* why it is untested, or NULL */
    struct status_record shown;
};

/* How far the campaign has come. */
enum progress {
    PROGRESS_RUNNING,
    PROGRESS_FINISHED,
    PROGRESS_OUT_OF_TIME, /* by --deadline */
    PROGRESS_INTERRUPTED,
};

struct findings {
    const struct evidence *e;
    const struct settings *settings;
    const struct plan *plan; /* NULL until the fleet is built */
    struct output *out;
    struct arena *arena; /* the output's */
    struct node_marks *nodes;
    enum progress progress;
    bool incomplete;
};

struct findings *filing_create(const struct evidence *e);
void filing_destroy(struct findings *f);

/* One that stands for good. */
void filing_add(struct findings *f, struct finding *finding);

/* One that stands until the verdicts are drawn again. */
void filing_add_verdict(struct findings *f, struct finding *finding);

/* One that concerns only nodes which are not judged, and so becomes a note. */
void filing_note_of_partners(struct findings *f, const struct finding *finding);

void filing_accuse_port(const struct findings *f, const struct end *end, enum hca_status status);

/* Adds the end as a part, and asks of it the pass that its check is for. */
void filing_name_end(const struct findings *f, struct finding *finding, const struct end *end);

/* Asks of the finding's parts all that was not met in this failure. */
void filing_demand(const struct findings *f, struct finding *finding, const struct result *result);

/* A fault, unless spare rails make up for this end under --rails. */
enum severity filing_severity(const struct findings *f, const struct end *end,
                              enum trouble trouble);

/* The first reason stands. */
static inline void filing_leave_untested(const struct findings *f, size_t node, const char *reason)
{
    f->nodes[node].reason = f->nodes[node].reason ? f->nodes[node].reason : reason;
}
