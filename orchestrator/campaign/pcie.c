/* Cards that share a PCIe link cannot all run at their ports' rate at once. */
#include <math.h>

#include "campaign/fleet.h"

/* A link that has trained down is a fault, and must not lower what is expected. */
static bool is_degraded(const struct hca_facts *card)
{
    return card->pcie_width > 0 && card->pcie_width < card->pcie_max_width;
}

/* Data for a GPU need not go up to the host's memory, so it crosses less. */
static const char *link_of(const struct campaign *c, const struct hca_facts *card)
{
    return c->settings->memory == MEMORY_GPU ? card->pcie_own_link : card->pcie_link;
}

double pcie_share_gbps(const struct campaign *c, const struct end *end, uint64_t load)
{
    const struct node *node = &c->nodes[end->node];
    const struct hca *own = end_hca(c, end);
    double others_gbps = 0, asked_gbps, link_gbps;

    if (!own || !link_of(c, own->card) || is_degraded(own->card))
        return INFINITY;
    for (const struct hca *hca = node->hcas; hca < node->hcas + node->hca_count; hca++)
        if (hca != own && hca->rail != NONE && load & rail_bit(hca->rail) &&
            text_equal(link_of(c, hca->card), link_of(c, own->card)))
            others_gbps += hca->port->gbps;
    asked_gbps = others_gbps + own->port->gbps;
    link_gbps = c->settings->memory == MEMORY_GPU ? own->card->pcie_own_gbps : own->card->pcie_gbps;
    if (!(others_gbps > 0 && asked_gbps > link_gbps))
        return INFINITY;
    return link_gbps * own->port->gbps / asked_gbps;
}

double pcie_pair_share_gbps(const struct campaign *c, struct end *const ends[2], uint64_t load)
{
    return fmin(pcie_share_gbps(c, ends[0], load), pcie_share_gbps(c, ends[1], load));
}
