#include "campaign/findings/caveats.h"

#include "campaign/fleet/ceilings.h"
#include "campaign/plan/needs.h"
#include "campaign/preflight/majority.h"
#include "campaign/preflight/programs.h"
#include "common/number_text.h"

static bool has_end(const struct evidence *e, size_t node, enum check check, size_t rail)
{
    for (size_t i = 0; i < e->nodes[node].end_count; i++)
        if (end_lane(e, &e->nodes[node].ends[i])->check == check &&
            end_lane(e, &e->nodes[node].ends[i])->rail == rail)
            return true;
    return false;
}

static bool could_have_end(const struct evidence *e, size_t node, enum check check, size_t rail)
{
    return programs_present(e->nodes[node].of, check) &&
           (rail == NONE ||
            preflight_is_ready(e->preflight, node, fleet_port_on(e->nodes[node].of, rail)));
}

/* Nodes that lack what most of their kind have are untested. Returns whether any node has it. */
static bool judge_network(struct findings *f, enum check check, size_t rail)
{
    const struct evidence *e = f->e;
    struct majority have = majority_create(e->fleet);
    struct strings *lacking = arena_list(f->arena);

    for (size_t n = 0; n < e->node_count; n++)
        if (has_end(e, n, check, rail) || could_have_end(e, n, check, rail))
            majority_count(&have, n, has_end(e, n, check, rail));
    for (size_t n = 0; n < e->node_count; n++) {
        if (!majority_holds(&have, n) || node_is_spare(e, n) || has_end(e, n, check, rail) ||
            !could_have_end(e, n, check, rail))
            continue;
        filing_leave_untested(f, n, "it has no address on a network that its peers are on");
        strings_add(lacking, node_id(e, n));
    }
    if (lacking->count)
        output_note(f->out,
                    "%s could not run on %s of %s: no interface is up there with an address that "
                    "its peers can reach",
                    check_names[check],
                    rail == NONE ? "the primary network" : e->fleet->rails[rail].name,
                    arena_fold(f->arena, lacking));
    majority_free(&have);
    return have.holders;
}

void caveats_note_networks(struct findings *f)
{
    size_t present = 0;

    for (size_t n = 0; n < f->e->node_count; n++)
        present += f->e->nodes[n].presence == NODE_PRESENT;
    for (enum check check = 0; check < CHECK_COUNT && present > 1; check++) {
        bool any;

        if (!(f->e->preflight->checks >> check & 1) || check == CHECK_RDMA)
            continue;
        any = judge_network(f, check, NONE);
        for (size_t rail = 0;
             rail < f->e->fleet->rail_count && check_rows[check].traffic != TRAFFIC_STREAM; rail++)
            any |= judge_network(f, check, rail);
        if (!any)
            output_note(f->out, "%s was skipped: no two nodes share a network for it",
                        check_names[check]);
    }
}

static bool is_reported(const struct evidence *e, size_t node)
{
    return e->nodes[node].of->report && !node_is_spare(e, node);
}

/* The nodes that have such an RDMA end, folded; or NULL. */
static const char *nodes_where(const struct findings *f,
                               bool (*test)(const struct evidence *e, const struct end *end))
{
    struct strings *nodes = arena_list(f->arena);

    for (size_t n = 0; n < f->e->node_count; n++) {
        bool any = false;

        for (size_t i = 0; is_reported(f->e, n) && i < f->e->nodes[n].end_count; i++)
            any |= test(f->e, &f->e->nodes[n].ends[i]);
        if (any)
            strings_add(nodes, node_id(f->e, n));
    }
    return nodes->count ? arena_fold(f->arena, nodes) : NULL;
}

static bool was_congested(const struct evidence *e, const struct end *end)
{
    (void)e;
    for (size_t i = 0; i < end->result_count; i++)
        if (end->results[i]->failed & end->results[i]->excused && !end->results[i]->far)
            return true;
    return false;
}

static const struct shared_limit *limit_on(const struct evidence *e, const struct end *end)
{
    struct rail_set load = {0};

    for (size_t i = 0;
         end_is_rdma(e, end) && end->result_count && i < e->nodes[end->node].end_count; i++)
        if (end_is_rdma(e, &e->nodes[end->node].ends[i]) &&
            e->nodes[end->node].ends[i].verdict.passed)
            rail_set_add(&load, end_lane(e, &e->nodes[end->node].ends[i])->rail);
    return end_is_rdma(e, end) && end->result_count
               ? ceiling_limit(e->nodes[end->node].of, end_port(e, end), load)
               : NULL;
}

static bool is_held_by_pcie(const struct evidence *e, const struct end *end)
{
    return limit_on(e, end) && limit_on(e, end)->link;
}

static bool shares_its_port(const struct evidence *e, const struct end *end)
{
    return limit_on(e, end) && !limit_on(e, end)->link;
}

static bool had_slower_partners(const struct evidence *e, const struct end *end)
{
    return end_is_rdma(e, end) && end_is_clear(end) && needs_faster_partner(end);
}

static void note_shared_use(const struct findings *f)
{
    struct strings *used = arena_list(f->arena);
    const char *slowed = nodes_where(f, was_congested);

    for (size_t n = 0; n < f->e->node_count; n++)
        if (f->e->nodes[n].was_in_use)
            strings_add(used, node_id(f->e, n));
    if (slowed)
        output_note(f->out, "figures of %s were low under congestion, which convicts no card",
                    slowed);
    if (used->count && f->settings->force && !f->settings->passive)
        output_note(f->out, "--force: %s had other work, and got the load all the same",
                    arena_fold(f->arena, used));
    else if (used->count && f->settings->passive && !f->settings->force &&
             settings_want(f->settings, CHECK_TOOLS))
        output_note(f->out, "the tools were not run on %s, so as not to disturb the job there",
                    arena_fold(f->arena, used));
}

static bool was_measured(const struct end *end)
{
    return end->result_count;
}

/* Returns whether any carried a transfer. */
static bool note_ports(const struct findings *f)
{
    size_t ports = 0, tested = 0;
    bool gpus = false;

    for (size_t n = 0; n < f->e->node_count; n++) {
        const struct fleet_node *node = f->e->nodes[n].of;

        if (!is_reported(f->e, n))
            continue;
        for (size_t i = 0; i < node->port_count; i++)
            ports += !node->ports[i].card->management && !node->ports[i].facts->unused;
        tested += node_count_rails(f->e, n, was_measured);
        gpus |= node->report->facts.gpu_count > 0;
    }
    if (tested < ports)
        output_note(f->out, "tested %zu of %s with RDMA transfers", tested,
                    counted(ports, "port").text);
    if (gpus && (f->settings->memory == MEMORY_HOST || !tested))
        output_note(f->out, "GPUDirect not tested%s",
                    tested ? ": the buffers were in host memory (--memory gpu)" : "");
    return tested > 0;
}

static void note_uplinks(const struct findings *f)
{
    const struct evidence *e = f->e;
    size_t leaves = e->fleet->leaf_count, crossed = 0, last = NONE;

    for (size_t place = 0; place < e->node_count; place++) {
        const struct node_state *node = &e->nodes[e->fleet->order[place]];

        for (size_t i = 0; node->of->leaf != last && i < node->end_count; i++) {
            if (end_is_rdma(e, &node->ends[i]) && node->ends[i].leaf &&
                node->ends[i].leaf->crossed) {
                crossed++;
                last = node->of->leaf;
            }
        }
    }
    if (leaves > 1 && crossed == 0)
        output_note(f->out, "uplinks not tested: no pair passed between switch groups");
    else if (f->settings->pairing == PAIRING_ALL || e->node_count < 4)
        return;
    else if (leaves > 1)
        output_note(f->out, "uplinks only sampled: pairs left %zu of %zu switch groups", crossed,
                    leaves);
    else if (leaves == 0)
        output_note(f->out, "uplinks only sampled, if at all: the switch groups are not known");
}

void caveats_note(struct findings *f)
{
    static const struct {
        bool (*test)(const struct evidence *e, const struct end *end);
        const char *why;
    } limits[] = {
        {is_held_by_pcie,
         "PCIe carries less than the ports can, and rails were held to their part of it"},
        {shares_its_port, "rails share a physical port, and were held to their part of it"},
        {had_slower_partners,
         "no partner was as fast, so its rails are proved only up to their partners' rate"},
    };

    note_shared_use(f);
    if (!note_ports(f))
        return;
    note_uplinks(f);
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        const char *nodes = nodes_where(f, limits[i].test);

        if (nodes)
            output_note(f->out, "line rate not proved on %s: %s", nodes, limits[i].why);
    }
    if (!f->settings->soak_ms)
        output_note(f->out,
                    "no lasting load: a link that flaps, or fails when hot, may pass (--soak)");
}
