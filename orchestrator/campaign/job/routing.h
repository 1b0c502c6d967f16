/* Where a lane's buffers go, and whether its bytes went through the NICs under test. */
#pragma once

#include "campaign/job/job.h"
#include "model/settings.h"

/* Where one end's buffer lives. */
struct placement {
    bool on_gpu;
    char *gpu;    /* its PCI address, borrowed from the facts; NULL where they name none */
    int gpu_turn; /* without `gpu`: which of the driver's GPUs, wrapping round */
    int numa;     /* of the thread and its host memory, or UNKNOWN */
};

/* Each end stays on the NUMA node of its own NIC. */
void routing_host_host(const struct job *job, size_t lane, struct placement out[2]);

/* End 0 is on the GPU nearest its NIC, and end 1 on its NIC's NUMA node, whatever GPU is there. */
void routing_gpu_host(const struct job *job, size_t lane, struct placement out[2]);

/* It stays on one rail: each end is on the GPU nearest the lane's NIC, or else on its peer's like.
 */
void routing_gpu_gpu(const struct job *job, size_t lane, struct placement out[2]);

/* The rule for `memory`. Every end of the lane must have a card. */
void routing_place(const struct job *job, size_t lane, enum memory memory, struct placement out[2]);

/*
 * The most payload that a port can have sent, or else received, between two readings. UNKNOWN where
 * its counters are missing, full, reset or have never moved.
 */
int64_t routing_counted_bytes(const struct counters *before, const struct counters *after,
                              bool sent, int mtu_bytes);

enum route {
    ROUTE_UNPROVEN, /* the counters prove nothing and accuse nothing */
    ROUTE_PROVEN,
    ROUTE_SHARED,    /* through another lane's NIC, as one lane in eight may */
    ROUTE_COLLAPSED, /* the same, with more lanes than that */
};

/* One lane in one transfer, at one side. */
struct tally {
    int64_t moved_bytes;   /* 0 for a lane that was not measured */
    int64_t counted_bytes; /* from routing_counted_bytes */
    enum route route;
    size_t carrier; /* if shared or collapsed: the lane whose NIC counted the bytes */
};

/*
 * Sets `route` and `carrier` in a tally for each lane. To accuse a lane, its own port must lack its
 * bytes and another card's must have them to spare.
 */
void routing_judge(const struct job *job, int side, struct tally *tallies);

/* In words, for a lane that is shared or collapsed. The caller frees it. */
char *routing_describe(const struct job *job, int side, const struct tally *tallies, size_t lane);
