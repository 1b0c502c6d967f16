#include <math.h>
#include <stdlib.h>

#include "tests/sim/sim.h"

static const struct settings defaults = {
    .rails = UNKNOWN,
    .attempts = 3,
    .fail_on = SEVERITY_FAULT,
    .min_share = NAN,
    .min_gbps = NAN,
    .min_ratio = 0.75,
    .warn_ratio = 0.93,
    .tcp_min_gbps = NAN,
    .duration_ms = UNKNOWN,
    .gid_index = UNKNOWN,
    .seed = 1,
    .max_pairs = UNKNOWN,
    .timeout_ms = 600000,
};

static void add_netdev(struct node_facts *facts, size_t node, size_t network, const char *hca)
{
    struct netdev_facts *netdev = APPEND(facts->netdevs, facts->netdev_count);

    *netdev = (struct netdev_facts){.name = xasprintf("eth%zu", network),
                                    .hca = xstrdup(hca),
                                    .port = 1,
                                    .mtu = 4200,
                                    .gbps = hca ? 200 : 50,
                                    .link_gbps = hca ? 200 : 50,
                                    .up = true,
                                    .default_route = !hca};
    strings_addf(&netdev->addresses, "10.%zu.%zu.%zu/16", network, node / 250, node % 250 + 1);
}

static char *pci_of(size_t rail)
{
    return xasprintf("0000:%02zx:00.0", 16 * rail + 10);
}

static void add_card(struct sim *sim, size_t place, size_t rail)
{
    struct node_report *report = &sim->nodes[place].report;
    struct hca_facts *card = APPEND(report->facts.hcas, report->facts.hca_count);
    struct port_facts *port = APPEND(card->ports, card->port_count);

    card->name = xasprintf("mlx5_%zu", rail);
    card->pci = pci_of(rail);
    card->pcie_width = card->pcie_max_width = 16;
    *port = (struct port_facts){
        .port = 1, .state = PORT_ACTIVE, .link_layer = LINK_INFINIBAND, .gbps = 200};
    APPEND(report->probes.rails, report->probes.rail_count)->symptom = SYMPTOM_NONE;
    sim->nodes[place].rail_of[rail] = (uint8_t)rail;
    if (sim->spec.networks)
        add_netdev(&report->facts, place, rail + 1, card->name);
}

static void add_node(struct sim *sim, size_t place)
{
    struct node_report *report = &sim->nodes[place].report;
    struct roster_node *entry = APPEND(sim->roster.nodes, sim->roster.node_count);

    entry->id = xasprintf("n%zu", place);
    entry->host = xstrdup(entry->id);
    report->facts.memlock_bytes = INT64_MAX;
    if (sim->spec.groups_known)
        entry->group = xasprintf("leaf%zu", place / sim->spec.group_size);
    if (sim->spec.networks) {
        add_netdev(&report->facts, place, 0, NULL);
        strings_add(&report->programs, "ping");
        strings_add(&report->programs, "iperf3");
    }
    for (size_t rail = 0; rail < sim->spec.rails; rail++)
        add_card(sim, place, rail);
    report->facts.netdevs = xreallocarray(report->facts.netdevs, report->facts.netdev_count,
                                          sizeof(struct netdev_facts));
}

struct sim *sim_create(struct fleet_spec spec)
{
    struct sim *sim = xcalloc(1, sizeof *sim);

    spec.group_size = spec.group_size ? spec.group_size : spec.nodes;
    *sim = (struct sim){.spec = spec, .settings = defaults, .random = spec.seed};
    sim->nodes = xcalloc(spec.nodes, sizeof *sim->nodes);
    sim->groups = xcalloc(spec.nodes, sizeof *sim->groups);
    for (size_t i = 0; i < spec.nodes; i++)
        add_node(sim, i);
    return sim;
}

static void remove_card(struct sim_node *node, size_t rail)
{
    struct node_facts *facts = &node->report.facts;
    size_t at = 0;

    while (node->rail_of[at] != rail)
        at++;
    for (size_t i = 0; i < facts->netdev_count; i++) { /* Interfaces follow the new names. */
        struct netdev_facts *netdev = &facts->netdevs[i];

        if (i == rail + 1)
            netdev->up = false;
        if (i > rail + 1) {
            free(netdev->hca);
            netdev->hca = xasprintf("mlx5_%zu", i - 2);
        }
    }
    schema_free(&hca_facts_schema, &facts->hcas[at]);
    node->report.probes.rail_count--;
    for (facts->hca_count--; at < facts->hca_count; at++) {
        facts->hcas[at] = facts->hcas[at + 1];
        free(facts->hcas[at].name);
        facts->hcas[at].name = xasprintf("mlx5_%zu", at);
        node->rail_of[at] = node->rail_of[at + 1];
    }
}

void sim_break(struct sim *sim, size_t node, size_t rail, enum fault fault)
{
    sim->nodes[node].hcas[rail].fault = fault;
    if (fault == FAULT_ABSENT)
        remove_card(&sim->nodes[node], rail);
}

void sim_break_node(struct sim *sim, size_t node, enum fault fault)
{
    for (size_t rail = 0; rail < sim->spec.rails; rail++)
        sim_break(sim, node, rail, fault);
}

void sim_break_path(struct sim *sim, size_t a, size_t b, size_t rail)
{
    sim->nodes[a].hcas[rail].path_to = (unsigned)b + 1;
    sim->nodes[b].hcas[rail].path_to = (unsigned)a + 1;
}

void sim_add_pcie_link(struct sim *sim, size_t node, size_t place, const char *name, int width,
                       int max_width)
{
    struct hca_facts *card = &sim->nodes[node].report.facts.hcas[place];

    *APPEND(card->pcie_path, card->pcie_path_count) =
        (struct pcie_link_facts){xstrdup(name), xstrdup("0000:00:01.0"), 16, width, 16, max_width};
}

void sim_exclude(struct sim *sim, size_t node, size_t rail)
{
    struct roster_node *entry = &sim->roster.nodes[node];
    struct roster_exclusion *x = APPEND(entry->exclusions, entry->exclusion_count);

    *x = (struct roster_exclusion){.reason = xstrdup("a ticket"), .node = xstrdup(entry->id)};
    if (rail != NONE) {
        x->hca = xasprintf("mlx5_%zu", rail);
        x->pci = pci_of(rail);
    }
}

struct sim_group *sim_group_of(const struct sim *sim, size_t node)
{
    return &sim->groups[node / sim->spec.group_size];
}

void sim_destroy(struct sim *sim)
{
    if (!sim)
        return;
    for (size_t i = 0; i < sim->spec.nodes; i++) {
        struct node_report *report = &sim->nodes[i].report;

        schema_free(&node_facts_schema, &report->facts);
        schema_free(&rdma_outcomes_schema, &report->probes);
        schema_free(&tool_results_schema, &report->tools);
        strings_free(&report->programs);
        strings_free(&report->usage.signs);
        strings_free(&report->usage.blind);
    }
    for (size_t i = 0; i < sim->pair_count; i++)
        strings_free(&sim->pairs[i].attempts);
    sim_drop_findings(sim, 0);
    strings_free(&sim->settings.hcas);
    strings_free(&sim->settings.excluded_hcas);
    strings_free(&sim->notes);
    strings_free(&sim->exclusions);
    roster_free(&sim->roster);
    free(sim->findings);
    free(sim->pairs);
    free(sim->groups);
    free(sim->nodes);
    free(sim);
}
