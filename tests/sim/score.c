#include <stdlib.h>
#include <string.h>

#include "tests/sim/sim.h"

bool sim_is_cut_off(const struct sim *sim, size_t node, size_t rail)
{
    return sim_group_of(sim, node)->dead_switches >> rail & 1;
}

/* The finding that a steady fault calls for, or FINDING_FLAKY where there is none. */
static enum finding_kind kind_for(const struct sim_node *node, size_t rail)
{
    switch (node->hcas[rail].fault) {
    case FAULT_DEAD:
    case FAULT_CANNOT_SEND:
        return FINDING_NO_TRAFFIC;
    case FAULT_SLOW:
    case FAULT_RECEIVES_SLOWLY:
    case FAULT_SOMEWHAT_SLOW:
        return FINDING_SLOW;
    case FAULT_CORRUPT:
        return FINDING_CORRUPT;
    case FAULT_ABSENT:
        return FINDING_MISSING;
    default:
        return node->bottleneck >> rail & 1 ? FINDING_SLOW : FINDING_FLAKY;
    }
}

/* The true rails that a finding is about, a bit each. */
static unsigned rails_of(const struct sim *sim, const struct finding *finding)
{
    size_t number = finding->hca ? strtoul(finding->hca + strlen("mlx5_"), NULL, 10) : 0;

    if (!finding->hca)
        return (1u << sim->spec.rails) - 1;
    if (finding->node == NONE || finding->kind == FINDING_MISSING)
        return 1u << number;
    return 1u << sim->nodes[finding->node].rail_of[number];
}

static bool is_troubled(const struct sim *sim, size_t node, size_t rail)
{
    return sim->nodes[node].hcas[rail].fault || sim->nodes[node].bottleneck >> rail & 1;
}

static bool fabric_is_troubled(const struct sim *sim, size_t rail)
{
    for (size_t node = 0; node < sim->spec.nodes; node += sim->spec.group_size)
        if ((sim_group_of(sim, node)->dead_switches | sim_group_of(sim, node)->dead_uplinks) >>
                rail &
            1)
            return true;
    return sim->uplink_pairs;
}

/* Where no groups are known, two nodes on either side of dead uplinks have a dead path. */
static bool crosses_dead_uplinks(const struct sim *sim, const struct finding *f, size_t rail)
{
    const struct sim_group *a = sim_group_of(sim, f->node), *b = sim_group_of(sim, f->peer);

    return !sim->spec.groups_known && a != b && (a->dead_uplinks | b->dead_uplinks) >> rail & 1;
}

static bool accounts_for(const struct sim *sim, const struct finding *f, size_t rail)
{
    const struct sim_hca *hca = f->node == NONE ? NULL : &sim->nodes[f->node].hcas[rail];

    if (!hca)
        return fabric_is_troubled(sim, rail);
    if (f->kind == FINDING_PATH)
        return hca->path_to == f->peer + 1 || crosses_dead_uplinks(sim, f, rail) ||
               hca->fault == FAULT_FLAKY || sim->nodes[f->peer].hcas[rail].fault == FAULT_FLAKY;
    if (f->kind == FINDING_AMBIGUOUS)
        return is_troubled(sim, f->node, rail) || is_troubled(sim, f->peer, rail) ||
               hca->path_to == f->peer + 1;
    return f->kind == kind_for(&sim->nodes[f->node], rail) || hca->fault == FAULT_FLAKY;
}

/* Marks in `found`, by node, the rails that have their right finding. */
static void score_finding(const struct sim *sim, const struct finding *f, unsigned *found,
                          struct sim_score *score)
{
    unsigned rails = rails_of(sim, f);
    bool right = false;

    for (size_t rail = 0; rail < sim->spec.rails; rail++)
        right |= rails >> rail & 1 && accounts_for(sim, f, rail);
    score->false_faults += !right;
    score->ambiguous += f->kind == FINDING_AMBIGUOUS;
    if (right && f->kind <= FINDING_MISSING)
        found[f->node] |= rails;
}

static void score_node(const struct sim *sim, size_t place, unsigned found, struct sim_score *score)
{
    const struct sim_node *node = &sim->nodes[place];
    bool troubled = node->unreachable || node->lost, hidden = false;

    for (size_t rail = 0; rail < sim->spec.rails; rail++) {
        const struct sim_hca *hca = &node->hcas[rail];
        int rounds = hca->named_round - hca->first_failure_round;

        troubled |= is_troubled(sim, place, rail);
        hidden |= sim_is_cut_off(sim, place, rail);
        score->blamed += hca->status == HCA_BAD && !hca->fault;
        /* A link that is shared with a rail that carries nothing is no bottleneck. */
        if (node->bottleneck & sim_group_of(sim, place)->dead_switches ||
            kind_for(node, rail) == FINDING_FLAKY || sim_is_cut_off(sim, place, rail) ||
            node->unreachable || node->lost)
            continue;
        score->planted++;
        score->missed += !(found >> rail & 1);
        if (found >> rail & 1 && hca->failures && rounds > score->most_rounds)
            score->most_rounds = rounds;
    }
    score->blamed += node->status == NODE_BAD && !troubled;
    score->unsettled += node->status == NODE_UNTESTED && !troubled && !hidden;
}

struct sim_score sim_score(const struct sim *sim)
{
    unsigned *found = xcalloc(sim->spec.nodes, sizeof *found);
    struct sim_score score = {0};

    for (size_t i = 0; i < sim->finding_count; i++)
        if (sim->findings[i].severity == SEVERITY_FAULT)
            score_finding(sim, &sim->findings[i], found, &score);
    for (size_t i = 0; i < sim->spec.nodes; i++)
        score_node(sim, i, found[i], &score);
    free(found);
    return score;
}
