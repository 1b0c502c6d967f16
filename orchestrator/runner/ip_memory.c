#include "runner/ip_memory.h"

static const struct hca_facts *card_under(const struct node_facts *node,
                                          const struct netdev_facts *netdev)
{
    static const struct hca_facts plain_nic = {.numa = UNKNOWN};

    for (size_t i = 0; netdev->hca && i < node->hca_count; i++)
        if (text_equal(node->hcas[i].name, netdev->hca))
            return &node->hcas[i];
    return &plain_nic;
}

struct placement ip_memory_place(const struct job *job, size_t lane, int side, enum memory memory)
{
    struct job_lane network = job->lanes[lane];
    struct node_facts nodes[2];
    struct placement places[2];

    for (int end = 0; end < 2; end++) {
        network.ends[end].card = card_under(job->facts[end], network.ends[end].netdev);
        nodes[end] = *job->facts[end];
        nodes[end].hca_count = 0; /* Networks run one at a time, so GPUs need not be dealt out. */
    }
    routing_place(
        &(struct job){.facts = {&nodes[0], &nodes[1]}, .lanes = &network, .lane_count = 1}, 0,
        memory, places);
    return places[side];
}
