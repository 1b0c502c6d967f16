/*
 * InfiniBand partitions. Two ports can talk in a partition if both have its key, and at least one
 * has it as a full member. A key may be at another index on each port. Ethernet has no partitions.
 */
#pragma once

#include "agent/rdma/verbs.h"
#include "protocol/rdma.h"

/* The keys that a port may use, in the order of its table. With none, index 0 is used unchecked. */
struct partitions {
    struct partition {
        uint16_t key;
        uint16_t index;
    } entries[RDMA_PKEYS_MAX];
    size_t count;
    size_t chosen;     /* the first as a full member, until partitions_agree has chosen */
    uint16_t peer_key; /* 0 until then */
};

/* Keeps only `wanted`, and fails unless the port is a full member of it; or all, for UNKNOWN. */
int partitions_read(const struct verbs *verbs, struct ibv_context *context, int port,
                    int table_length, int wanted, struct partitions *out, struct error *err);

void partitions_offer(const struct partitions *own, struct rdma_endpoint *out);

/*
 * Chooses the partition that the peer chooses too, or fails naming both ends' keys. `leads` must be
 * set at one end only: the order of that end's table settles ties.
 */
int partitions_agree(struct partitions *own, const struct rdma_endpoint *peer, bool leads,
                     struct error *err);

static inline uint16_t partitions_index(const struct partitions *own)
{
    return own->entries[own->chosen].index;
}

/* Adds the keys in use, if any, to the words for a peer that does not answer. Returns -1. */
int partitions_mention(const struct partitions *own, struct error *err);
