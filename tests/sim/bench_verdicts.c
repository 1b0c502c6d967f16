/*
 * How well the core names bad HCAs, beside the two usual ways of doing it.
 * Usage: sim_bench_verdicts [SEEDS [NODES]]. Exits 1 if a target is missed.
 */
#include <stdio.h>
#include <stdlib.h>

#include "tests/sim/sim.h"

enum {
    RAILS = 8,
    GROUP_SIZE = 32,
    SAMPLES_PER_RAIL = 8,
    FLOOR_GBPS = 147, /* 0.75 of what a good rail gives, so that the peers see every fault too */
};

struct totals {
    struct sim_score own;
    size_t blamed[2]; /* by blaming both ends, and by one retry */
    size_t missed[2];
    int64_t most_ms;
};

static struct sim *make_fleet(size_t nodes, double share, double noise, uint64_t seed)
{
    struct sim *sim =
        sim_create((struct fleet_spec){nodes, RAILS, GROUP_SIZE, seed % 2, true, noise, seed});

    sim_plant(sim, share);
    return sim;
}

static bool rail_fails(struct sim *sim, size_t a, size_t b, size_t rail)
{
    for (int i = 0; i < SAMPLES_PER_RAIL; i++) {
        double gbps = sim_transfer(sim, i % 2 ? a : b, i % 2 ? b : a, rail, ~0u);

        if (gbps <= 0 || (i < SAMPLES_PER_RAIL / 2 && gbps < FLOOR_GBPS)) /* Half have no gate. */
            return true;
    }
    return false;
}

/* Neighbours are paired; the retry is with the neighbour on the other side. */
static void run_peers(struct sim *sim, struct totals *totals)
{
    size_t nodes = sim->spec.nodes;

    for (size_t i = 0; i < nodes / 2 * RAILS; i++) {
        size_t first = i / RAILS * 2, rail = i % RAILS;
        bool failed = rail_fails(sim, first, first + 1, rail);

        for (size_t node = first; node < first + 2; node++) {
            bool bad = sim->nodes[node].hcas[rail].fault || sim->nodes[node].bottleneck >> rail & 1;
            bool verdicts[2] = {
                failed,
                failed && rail_fails(sim, node, (node + (node % 2 ? 1 : nodes - 1)) % nodes, rail)};

            for (int peer = 0; peer < 2; peer++) {
                totals->blamed[peer] += verdicts[peer] && !bad;
                totals->missed[peer] += !verdicts[peer] && bad;
            }
        }
    }
}

static bool bench_share(size_t nodes, double share, double noise, uint64_t seeds)
{
    struct totals t = {0};

    for (uint64_t seed = 1; seed <= seeds; seed++) {
        struct sim *sim = make_fleet(nodes, share, noise, seed);
        struct sim_score score;

        sim_run(sim);
        score = sim_score(sim);
        t.own.planted += score.planted;
        t.own.missed += score.missed;
        t.own.blamed += score.blamed;
        /* Noise that fails a tenth of all connections is one fault of the fabric. */
        t.own.false_faults +=
            score.false_faults - (noise > 0 && score.false_faults) + score.ambiguous;
        t.own.unsettled += score.unsettled;
        t.own.most_rounds =
            score.most_rounds > t.own.most_rounds ? score.most_rounds : t.own.most_rounds;
        t.most_ms = sim->now_ms > t.most_ms ? sim->now_ms : t.most_ms;
        run_peers(sim, &t);
        sim_destroy(sim);
    }
    printf("%5.1f%% %5.0f%% %8zu | %6zu %6zu %6zu %8zu %6d %6lld | %6zu %7zu | %6zu %7zu\n",
           share * 100, noise * 100, t.own.planted, t.own.missed, t.own.blamed, t.own.false_faults,
           t.own.unsettled, t.own.most_rounds, (long long)t.most_ms / 1000, t.missed[0],
           t.blamed[0], t.missed[1], t.blamed[1]);
    fflush(stdout);
    if (t.own.missed || t.own.blamed || t.own.false_faults)
        return false;
    return noise > 0 || (t.own.most_rounds <= 4 && (share > 0.01 || t.most_ms <= 300000));
}

static void bench_fabric(uint64_t seeds)
{
    printf("\nFaults of the fabric beside bad cards, 512 nodes, %llu seeds a row\n"
           "groups  noise  planted  missed  blamed  false\n",
           (unsigned long long)seeds);
    for (int row = 0; row < 4; row++) {
        struct sim_score sum = {0};

        for (uint64_t seed = 1; seed <= seeds; seed++) {
            struct sim *sim = sim_troubled_fleet(row < 2, row % 2 * 0.01, seed);
            struct sim_score score;

            sim_run(sim);
            score = sim_score(sim);
            sum.planted += score.planted;
            sum.missed += score.missed;
            sum.blamed += score.blamed;
            sum.false_faults += score.false_faults;
            sim_destroy(sim);
        }
        printf("%-7s %4d%% %8zu %7zu %7zu %6zu\n", row < 2 ? "known" : "unknown", row % 2,
               sum.planted, sum.missed, sum.blamed, sum.false_faults);
    }
}

static bool bench_small_fleets(void)
{
    size_t wrong = 0;

    printf(
        "\nEvery placement of one or two faults, 2 rails\nnodes  placements  ambiguous  wrong\n");
    for (size_t nodes = 2; nodes <= 9; nodes++) {
        size_t tried = 0, ambiguous = 0, here = sim_try_all_placements(nodes, &tried, &ambiguous);

        printf("%5zu %11zu %10zu %6zu\n", nodes, tried, ambiguous, here);
        wrong += here;
    }
    return wrong == 0;
}

int main(int argc, char **argv)
{
    static const double shares[] = {0.001, 0.01, 0.05, 0.2};
    uint64_t seeds = argc > 1 ? strtoull(argv[1], NULL, 10) : 4;
    size_t nodes = argc > 2 ? strtoul(argv[2], NULL, 10) : 1024;
    bool met = true;

    printf("%zu nodes by %d rails, summed over %llu seeds; groups are known for odd seeds\n", nodes,
           RAILS, (unsigned long long)seeds);
    printf("                       | railcheck                                   | both ends      "
           "| one retry\n"
           "   bad  noise  planted | missed blamed  false untested rounds time,s | missed  blamed "
           "| missed  blamed\n");
    for (int noisy = 0; noisy < 2; noisy++)
        for (size_t i = 0; i < COUNT_OF(shares); i++)
            met &= bench_share(nodes, shares[i], noisy * 0.01, seeds);
    bench_fabric(10 * seeds);
    met &= bench_small_fleets();
    puts(met ? "\nAll targets are met." : "\nA TARGET IS MISSED.");
    return !met;
}
