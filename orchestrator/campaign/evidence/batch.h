/* One job of a pair, as the evidence takes it in. */
#pragma once

#include "campaign/evidence/parts.h"

enum purpose {
    PURPOSE_SURVEY, /* looks for failures; a failed rail is excluded and another takes its place */
    PURPOSE_RETEST, /* follows a failure up */
    PURPOSE_ALONE,  /* runs slow rails one at a time */
    PURPOSE_LIMIT,  /* experiments on a limit that a whole kind of node has */
    PURPOSE_LOOPBACK, /* between the HCAs of a node that has no partner */
};

enum lane_state {
    LANE_UNRUN,
    LANE_PASSED,
    LANE_FAILED,     /* between the two ends */
    LANE_BROKEN,     /* by one end's own fault */
    LANE_UNMEASURED, /* a sample is missing, through nobody's fault */
    LANE_WAIVED,     /* the test does not apply */
};

struct batch_lane {
    const struct end *ends[2];

    /* These are filled in. */
    enum lane_state state; /* LANE_UNRUN where the job broke off */
    enum trouble trouble;  /* of LANE_FAILED */
    enum test test;
    const char *problem;         /* why it did not pass; it lasts for the step */
    const struct result *result; /* NULL where none is kept */
};

struct batch {
    const struct job *job;
    enum purpose purpose;
    enum limit_step step;
    int round;
    bool far;          /* it is meant to cross the spine, which counts where leaves are not known */
    bool last_attempt; /* no spare rail can be tried after it */
    bool soak_goes_on; /* from the pair's last job */
    bool soak_ends;
    struct batch_lane *lanes; /* as in the job */
};

/* The evidence's own pointer to an end. */
static inline struct end *batch_end(struct evidence *e, const struct batch *batch, size_t lane,
                                    int side)
{
    const struct end *end = batch->lanes[lane].ends[side];

    return &e->nodes[end->node].ends[end - e->nodes[end->node].ends];
}
