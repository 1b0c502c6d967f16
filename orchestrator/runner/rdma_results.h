/* The state of the `rdma` check, and how the agents' replies become samples, readings and notes. */
#pragma once

#include "runner/job_run.h"

struct transfer {
    enum test test;
    enum rdma_test verb;
    int from;           /* or 0, where the data goes both ways */
    int duration_parts; /* it gets one of so many parts of --duration */
};

/* What one transfer measured on one rail, with the bytes and stalls of its untimed passes. */
struct rdma_figures {
    double gbps;
    double elapsed_ms;
    double median_us;
    double p99_us;
    int64_t bytes;      /* of the buffer, that the timed pass moved */
    int64_t pass_bytes; /* likewise, of the last pass */
    int64_t moved_bytes;
    int64_t checked_bytes;
    int round_trips;
    int stalled_ms;
    int intervals;    /* of a soak, of which this is the worst */
    bool counted;     /* both ports' counters showed the bytes */
    json_t *rises[2]; /* of each end's counters, or NULL */
};

/* One rail of the job. */
struct rdma_lane {
    struct rdma_end {
        struct rdma_endpoint endpoint;
        enum registration registration;
        char *gpu;
        double register_ms;
        double connect_ms;
        struct counters opened;       /* in the job's region */
        struct counters filled;       /* those that had changed before the transfer in hand */
        int64_t pattern;              /* of its last fill */
        struct rdma_figures measured; /* of the data that it last sent */
    } ends[2];
};

struct rdma_state {
    const struct transfer *now;  /* the one that a failure is laid to */
    const struct transfer *next; /* the one that the last fills were for; NULL once closed */
    bool confirming;             /* some rail goes through RDMA CM */
    bool filled;                 /* both buffers hold patterns */
    int pass;                    /* of `now`: 0 for the timed one, and then the untimed ones */
    int from;                    /* of `now`: the direction that a failure is laid to */
    double longest_ms;           /* of the timed windows so far */
    int64_t next_pattern;
    int64_t soak_end_ms;
    struct rdma_step_rail *rails; /* one for each of the job's lanes, as is the next */
    struct rdma_lane *lanes;
    /* One for each sample. As JSON they are far larger, so that is made when the job ends. */
    struct rdma_figures *figures;
    size_t figure_count;
};

static inline bool transfer_is_bandwidth(const struct transfer *transfer)
{
    return transfer->verb == RDMA_READ || transfer->verb == RDMA_WRITE;
}

static inline bool transfer_is_both_ways(const struct transfer *transfer)
{
    return transfer->test == TEST_BOTH_WAYS;
}

/* Its data comes from each end from `from` up to this one. */
static inline int transfer_last_from(const struct transfer *transfer)
{
    return transfer->from + transfer_is_both_ways(transfer);
}

/* With every rail active. */
struct rdma_state *rdma_state_create(size_t lane_count);
void rdma_state_destroy(struct rdma_state *state, size_t lane_count);

/* The rails of a side's n-th reply. NULL if the job broke. */
struct rdma_outcome *rdma_reply(struct job_run *run, int side, size_t n);

/* The same, and ends each lane that shows a symptom there. */
struct rdma_outcome *rdma_take(struct job_run *run, int side, size_t n);

/* As rdma_take, and keeps the counters for the coming transfer. False if the job broke. */
bool rdma_take_filled(struct job_run *run, int side, size_t n);

/* These two leave empty what they keep. */
void rdma_take_opened(struct job_run *run, size_t lane, int side, struct rdma_outcome *opened);
void rdma_take_closed(struct job_run *run, struct rdma_outcome *const closed[2]);

/* Takes the timed pass of the transfer and direction in hand, or adds an untimed one to it. */
void rdma_take_run(struct job_run *run, const struct rdma_outcome *ran);

/* How much of the buffer a rail can move in so long, going by its timed pass. */
int64_t rdma_pass_bytes(const struct rdma_figures *measured, int duration_ms);

/* A sample of the transfer in hand, without figures. It is valid until the next is added. */
struct sample *rdma_add_sample(struct job_run *run, size_t lane);

/* A sample for each lane that is left after a transfer. `after` holds each side's counters. */
void rdma_add_samples(struct job_run *run, struct rdma_outcome *const after[2]);

/* Gives each sample that was measured its figures as JSON. Call it once, as the job ends. */
void rdma_add_figures(struct job_run *run);
