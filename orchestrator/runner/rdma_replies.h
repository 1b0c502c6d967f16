/* The state of the `rdma` check, and how the agents' replies become samples, readings and notes. */
#pragma once

#include "runner/exchange.h"
#include "runner/rdma_lane.h"

struct transfer {
    enum test test;
    enum rdma_test verb;
    int from;
    int duration_parts; /* it gets one of so many parts of --duration */
};

struct rdma_state {
    const struct transfer *now;  /* the one that a failure is laid to */
    const struct transfer *next; /* the one that the last fills were for; NULL once closed */
    bool confirming;             /* some rail goes through RDMA CM */
    bool filled;                 /* both buffers hold patterns */
    int pass;                    /* of `now`: 0 for the timed one, and then the untimed ones */
    int64_t next_pattern;
    int64_t soak_end_ms;
    struct rdma_step_rail rails[RDMA_RAILS_MAX];
    struct rdma_lane lanes[RDMA_RAILS_MAX];
};

static inline bool transfer_is_bandwidth(const struct transfer *transfer)
{
    return transfer->verb == RDMA_READ || transfer->verb == RDMA_WRITE;
}

/* The rails of a side's n-th reply. NULL if the job broke. */
struct rdma_outcome *rdma_reply(struct exchange *x, int side, size_t n);

/* The same, and ends each lane that shows a symptom there. */
struct rdma_outcome *rdma_take(struct exchange *x, int side, size_t n);

/* As rdma_take, and keeps the counters for the coming transfer. False if the job broke. */
bool rdma_take_filled(struct exchange *x, int side, size_t n);

/* These two leave empty what they keep. */
void rdma_take_opened(struct exchange *x, size_t lane, int side, struct rdma_outcome *opened);
void rdma_take_closed(struct exchange *x, struct rdma_outcome *const closed[2]);

/* A sample for each lane that is left after a transfer. `after` holds each side's counters. */
void rdma_add_samples(struct exchange *x, struct rdma_outcome *const after[2]);
