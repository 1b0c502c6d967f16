/* What a campaign did not prove, even where all of it passed. */
#include "campaign/fleet/ceilings.h"
#include "campaign/output.h"
#include "campaign/verdicts.h"
#include "common/number_text.h"

static bool is_reported(const struct campaign *c, size_t node)
{
    return c->nodes[node].report && !node_is_spare(c, node);
}

static bool was_measured(const struct end *end)
{
    return end->passes[0].round || end->trial_count;
}

/* Returns whether any carried a transfer. */
static bool note_ports(struct campaign *c)
{
    size_t ports = 0, tested = 0;

    for (size_t n = 0; n < c->node_count; n++) {
        const struct node *node = &c->nodes[n];

        for (size_t i = 0; is_reported(c, n) && i < node->hca_count; i++)
            ports += !node->hcas[i].card->management && !node->hcas[i].port->unused;
        tested += is_reported(c, n) ? node_count_rails(c, n, was_measured) : 0;
    }
    if (tested < ports)
        output_note(c, "tested %zu of %s with RDMA transfers", tested, counted(ports, "port").text);
    return tested > 0;
}

static void note_gpus(struct campaign *c, bool loaded)
{
    bool gpus = false;

    for (size_t n = 0; n < c->node_count; n++)
        gpus |= is_reported(c, n) && c->nodes[n].report->facts.gpu_count;
    if (gpus && (c->settings->memory == MEMORY_HOST || !loaded))
        output_note(c, "GPUDirect not tested%s",
                    loaded ? ": the buffers were in host memory (--memory gpu)" : "");
}

static size_t count_groups_crossed(const struct campaign *c)
{
    size_t crossed = 0;

    for (size_t group = 0; group < c->fleet->group_count; group++) {
        bool any = false;

        for (size_t lane = 0; lane < c->lane_count; lane++)
            any |= c->lanes[lane].check == CHECK_RDMA && c->crossings[group * c->lane_count + lane];
        crossed += any;
    }
    return crossed;
}

static void note_uplinks(struct campaign *c)
{
    size_t crossed = count_groups_crossed(c);

    if (c->fleet->group_count > 1 && crossed == 0)
        output_note(c, "uplinks not tested: no pair passed between switch groups");
    else if (c->settings->pairing == PAIRING_ALL || c->node_count < 4)
        return;
    else if (c->fleet->group_count > 1)
        output_note(c, "uplinks only sampled: pairs left %zu of %zu switch groups", crossed,
                    c->fleet->group_count);
    else if (c->fleet->group_count == 0)
        output_note(c, "uplinks only sampled, if at all: the switch groups are not known");
}

static void note_limits(struct campaign *c, bool by_pcie, const char *why)
{
    struct strings *nodes = arena_list(c->arena);

    for (size_t n = 0; n < c->node_count; n++) {
        bool limited = false;

        for (size_t i = 0; is_reported(c, n) && i < c->nodes[n].end_count; i++) {
            const struct end *end = &c->nodes[n].ends[i];
            const struct shared_limit *limit =
                end_is_rdma(c, end)
                    ? ceiling_limit(&c->fleet->nodes[n], end_hca(c, end)->of, end->passes[0].load)
                    : NULL;

            limited |= limit && (limit->link != NULL) == by_pcie;
        }
        if (limited)
            strings_add(nodes, node_id(c, n));
    }
    if (nodes->count)
        output_note(c, "line rate not proved on %s: %s", arena_fold(c->arena, nodes), why);
}

void proof_note(struct campaign *c)
{
    bool loaded = note_ports(c);

    note_gpus(c, loaded);
    if (!loaded)
        return;
    note_uplinks(c);
    note_limits(c, true,
                "PCIe carries less than the ports can, and rails were held to their part of it");
    note_limits(c, false, "rails share a physical port, and were held to their part of it");
    if (!c->settings->soak_ms)
        output_note(c, "no lasting load: a link that flaps, or fails when hot, may pass (--soak)");
}
