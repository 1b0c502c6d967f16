#include <stdio.h>
#include <stdlib.h>

#include "common/random.h"
#include "tests/sim/sim.h"

static const enum fault steady[] = {
    FAULT_DEAD,          FAULT_SLOW,  FAULT_CORRUPT, FAULT_CANNOT_SEND, FAULT_RECEIVES_SLOWLY,
    FAULT_SOMEWHAT_SLOW, FAULT_ABSENT};

void sim_plant(struct sim *sim, double share)
{
    size_t nodes = sim->spec.nodes, left = (size_t)((double)nodes * share + 0.5);

    for (size_t node = 0; node < nodes; node++) {
        size_t kind = left % (COUNT_OF(steady) + 3),
               rail = random_below(&sim->random, sim->spec.rails);

        if (random_below(&sim->random, nodes - node) >= left)
            continue;
        left--;
        if (kind < COUNT_OF(steady))
            sim_break(sim, node, rail, steady[kind]);
        else if (kind == COUNT_OF(steady))
            sim->nodes[node].bottleneck = 3u << (rail & ~(size_t)1);
        else
            sim_break_node(sim, node, kind % 2 ? FAULT_DEAD : FAULT_SLOW);
    }
}

struct sim *sim_troubled_fleet(bool groups_known, double noise, uint64_t seed)
{
    struct sim *sim = sim_create((struct fleet_spec){512, 8, 32, groups_known, false, noise, seed});

    sim->groups[3].dead_switches = 0x1;
    sim->groups[9].dead_uplinks = 0x20;
    sim_break_path(sim, 400, 401, 3);
    sim->nodes[77].unreachable = true;
    sim_plant(sim, 0.05);
    return sim;
}

enum {
    SMALL_RAILS = 2,
    HCA_KINDS = 5,                                /* the first of `steady` */
    PLACES_PER_NODE = SMALL_RAILS * HCA_KINDS + 1 /* and the whole node dead */
};

static void place(struct sim *sim, size_t at)
{
    size_t node = at / PLACES_PER_NODE, what = at % PLACES_PER_NODE;

    if (what == PLACES_PER_NODE - 1)
        sim_break_node(sim, node, FAULT_DEAD);
    else
        sim_break(sim, node, what / HCA_KINDS, steady[what % HCA_KINDS]);
}

static int gravity(enum fault fault)
{
    if (fault == FAULT_DEAD || fault == FAULT_CANNOT_SEND)
        return 3;
    return fault == FAULT_CORRUPT ? 2 : fault != FAULT_NONE;
}

/* With all pairs tried, an HCA shows as bad if and only if two others do better with each other. */
static size_t count_undecidable(const struct sim *sim)
{
    size_t undecidable = 0;

    for (size_t i = 0; i < sim->spec.nodes * SMALL_RAILS; i++) {
        int own = gravity(sim->nodes[i / SMALL_RAILS].hcas[i % SMALL_RAILS].fault);
        size_t better = 0;

        for (size_t other = 0; other < sim->spec.nodes; other++)
            better += gravity(sim->nodes[other].hcas[i % SMALL_RAILS].fault) < own;
        undecidable += own && better < 2;
    }
    return undecidable;
}

/* Whether every HCA with a fault is at least suspect. */
static bool none_is_trusted(const struct sim *sim)
{
    for (size_t i = 0; i < sim->spec.nodes * SMALL_RAILS; i++) {
        const struct sim_hca *hca = &sim->nodes[i / SMALL_RAILS].hcas[i % SMALL_RAILS];

        if (hca->fault && hca->status < HCA_SUSPECT)
            return false;
    }
    return true;
}

size_t sim_try_all_placements(size_t nodes, size_t *tried, size_t *ambiguous)
{
    size_t wrong = 0;

    for (size_t first = 0; first < nodes * PLACES_PER_NODE; first++) {
        for (size_t second = first; second < nodes * PLACES_PER_NODE; second++) {
            struct sim *sim = sim_create((struct fleet_spec){nodes, SMALL_RAILS, .seed = ++*tried});
            struct sim_score score;
            size_t undecidable;

            place(sim, first);
            place(sim, second);
            sim_run(sim);
            score = sim_score(sim);
            undecidable = count_undecidable(sim);
            *ambiguous += score.ambiguous > 0;
            if (score.blamed || score.false_faults || score.missed != undecidable ||
                (score.ambiguous > 0) != (undecidable > 0) || !none_is_trusted(sim)) {
                char *findings = sim_findings(sim);

                if (wrong++ < 3)
                    fprintf(stderr, "wrong with %zu nodes, placements %zu and %zu: %s\n", nodes,
                            first, second, findings);
                free(findings);
            }
            sim_destroy(sim);
        }
    }
    return wrong;
}
