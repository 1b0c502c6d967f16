/* One lane of the `rdma` check: what its ends are asked to open, and what their answers come to. */
#pragma once

#include "campaign/job/routing.h"
#include "protocol/rdma.h"

/* It owns what it points to. */
struct rdma_lane {
    struct rdma_outcome opened[2];
    double connect_ms[2];
    struct counters counters[2]; /* before the transfer in hand */
    struct rdma_outcome ran; /* of that transfer, with the bytes and stalls of its untimed passes */
    int64_t checked_bytes;
};

/* It borrows from the job, but the caller frees `cm_address`. */
struct rdma_port rdma_lane_port(const struct job *job, const struct settings *settings, size_t lane,
                                int side, bool *on_gpu);

/* Frees `to`, and leaves `from` empty. */
void rdma_outcome_move(struct rdma_outcome *to, struct rdma_outcome *from);

/* Keeps the run of a transfer, and leaves `ran` empty. */
void rdma_lane_take_run(struct rdma_lane *lane, struct rdma_outcome *ran);

/* How much of the buffer the rail can move in so long, going by that run. */
int64_t rdma_lane_pass_bytes(const struct rdma_lane *lane, int duration_ms);

/* Adds the run of an untimed pass. */
void rdma_lane_add_pass(struct rdma_lane *lane, const struct rdma_outcome *ran);

/* What the transfer in hand moved, and what one side's port counted of it. */
struct tally rdma_lane_tally(const struct rdma_lane *lane, int side, bool sent,
                             const struct counters *after);

/* Gives a sample the figures of that transfer. `proven` is what both ports' counters said. */
void rdma_lane_measure(const struct rdma_lane *lane, bool proven, struct sample *sample);

/* Adds what the counters of both ends showed during that transfer. */
void rdma_lane_add_counters(const struct rdma_lane *lane, const struct counters *const after[2],
                            struct sample *sample);

/* Accepts a zeroed struct. */
void rdma_lane_free(struct rdma_lane *lane);
