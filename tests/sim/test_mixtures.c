/* Options and mishaps in combinations that a seed draws. sim_run checks its own invariants too. */
#include "common/random.h"
#include "tests/sim/expect.h"

/* Whether something with a chance of one in `odds` happens. */
static bool draw(struct sim *sim, size_t odds)
{
    return random_below(&sim->random, odds) == 0;
}

static int draw_from_one_to(struct sim *sim, size_t most)
{
    return 1 + (int)random_below(&sim->random, most);
}

static void draw_settings(struct sim *sim)
{
    struct settings *settings = &sim->settings;

    settings->pairing = draw(sim, 2) ? PAIRING_ADJACENT : (enum pairing)draw_from_one_to(sim, 4);
    settings->rails = draw(sim, 5) ? draw_from_one_to(sim, sim->spec.rails) : UNKNOWN;
    settings->max_pairs = draw(sim, 6) ? 1 : UNKNOWN;
    settings->max_crossing = draw(sim, 5);
    settings->expect.rails = draw(sim, 4) ? (int)sim->spec.rails : 0;
    settings->expect.rate_gbps = draw(sim, 4) ? 200 : 0;
    settings->fail_on = draw(sim, 4) ? SEVERITY_WARNING : SEVERITY_FAULT;
    settings->test_excluded = draw(sim, 6);
    settings->passive = draw(sim, 10);
    settings->force = draw(sim, 6);
    settings->soak_ms = draw(sim, 4) && !settings->passive ? 90000 : 0;
    sim->stop_at_ms = draw(sim, 6) ? draw_from_one_to(sim, 200000) : 0;
    sim->stop_is_deadline = draw(sim, 2);
}

static void draw_mishap(struct sim *sim, size_t place)
{
    struct sim_node *node = &sim->nodes[place];
    size_t rail = random_below(&sim->random, sim->spec.rails);

    if (draw(sim, 6))
        sim_occupy(sim, place);
    else if (draw(sim, 6))
        node->busy_from_job = 1 + draw_from_one_to(sim, 4);
    else if (draw(sim, 6))
        node->lost_in_job = draw_from_one_to(sim, 4);
    else if (draw(sim, 6))
        node->unreachable = true;
    else if (draw(sim, 6))
        sim->roster.nodes[place].provision_error = xstrdup("no such instance");
    else if (draw(sim, 2))
        sim_exclude(sim, place, draw(sim, 3) ? NONE : rail);
    else if (draw(sim, 2))
        node->hcas[rail].crowded_jobs = draw_from_one_to(sim, 3);
    else
        node->hangs_from_job = draw_from_one_to(sim, 4);
}

static struct sim *draw_fleet(void **state, uint64_t seed)
{
    static const enum fault faults[] = {FAULT_DEAD,        FAULT_SLOW,   FAULT_CORRUPT,
                                        FAULT_CANNOT_SEND, FAULT_ABSENT, FAULT_RECEIVES_SLOWLY};
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 1 + seed % 11,
                                                       .rails = 2 + seed % 2,
                                                       .group_size = 4,
                                                       .groups_known = seed % 3 == 0,
                                                       .networks = seed % 5 == 0,
                                                       .counts_waits = seed % 7 < 3,
                                                       .seed = seed});
    size_t count = sim->spec.nodes,
           judged = draw(sim, 3) ? (size_t)draw_from_one_to(sim, 3) : count;

    draw_settings(sim);
    for (size_t n = 0; n < count; n++) {
        sim->roster.nodes[n].partner = n >= judged;
        if (draw(sim, 5))
            draw_mishap(sim, n);
    }
    if (draw(sim, 2))
        sim_break(sim, random_below(&sim->random, count),
                  random_below(&sim->random, sim->spec.rails),
                  faults[random_below(&sim->random, COUNT_OF(faults))]);
    return sim;
}

static void check_node(const struct sim *sim, size_t place)
{
    const struct sim_node *node = &sim->nodes[place];
    const struct roster_node *entry = &sim->roster.nodes[place];
    bool faulty = false;

    for (size_t rail = 0; rail < sim->spec.rails; rail++) {
        const struct sim_hca *hca = &node->hcas[rail];

        faulty |= hca->fault;
        sim_require(sim, hca->status != HCA_BAD || hca->fault, "no good HCA is called bad");
        sim_require(sim, hca->status != HCA_GOOD || !hca->fault, "no bad HCA is called good");
    }
    sim_require(sim, node->status != NODE_BAD || faulty, "no good node is called bad");
    sim_require(sim, !entry->partner || node->status == NODE_UNTESTED, "a partner is not judged");
    sim_require(sim,
                !node->loads ||
                    (!sim->settings.passive && (node->busy_from_job != 1 || sim->settings.force)),
                "what is to be left alone gets no traffic");
    sim_require(sim, node->status != NODE_GOOD || node->soaked_ms >= sim->settings.soak_ms,
                "no node is good without its soak");
}

static void no_mixture_gives_a_false_pass_or_a_false_blame(void **state)
{
    const char *asked = getenv("SIM_SEEDS");
    uint64_t seeds = asked ? strtoull(asked, NULL, 10) : 1500;
    size_t outcomes[CAMPAIGN_FAIL + 1] = {0};

    for (uint64_t seed = 0; seed < seeds; seed++) {
        struct sim *sim = draw_fleet(state, seed);

        sim_run(sim);
        outcomes[sim->status]++;
        for (size_t n = 0; n < sim->spec.nodes; n++)
            check_node(sim, n);
        for (size_t i = 0; i < sim->finding_count; i++)
            sim_require(sim,
                        sim->findings[i].node == NONE ||
                            !sim->roster.nodes[sim->findings[i].node].partner,
                        "no finding is filed under a partner");
    }
    assert_true(outcomes[CAMPAIGN_PASS] && outcomes[CAMPAIGN_FAIL] &&
                outcomes[CAMPAIGN_INCOMPLETE]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SIM_TEST(no_mixture_gives_a_false_pass_or_a_false_blame),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
