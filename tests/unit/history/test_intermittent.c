/* A card that failed now and then passes most connections, so one pass proves nothing of it. */
#include "tests/unit/history/nights.h"

enum {
    NODES = 8,
    RAILS = 2,
    CONNECTIONS = 12,
    SURVEYS = 2,
};

#define OPEN "SELECT kind, node, hca FROM v_open_findings"
#define FINDING "no-traffic|n3|mlx5_1"

/* Such a card may get through a campaign unseen, so campaigns are run until one names it. */
static void find_the_card(void)
{
    for (uint64_t seed = 1; seed < 20 && night.status != CAMPAIGN_FAIL; seed++) {
        assert_true(night_begin_command(NODES, RAILS, "run"));
        night.sim->random = seed;
        sim_break(night.sim, 3, 1, FAULT_FLAKY);
        night_run();
    }
    assert_told(night.sim, "now and then");
    assert_sql(OPEN, FINDING);
}

static int count_connections(void)
{
    int count = 0;

    for (size_t i = 0; i < night.sim->pair_count; i++)
        if (night.sim->pairs[i].nodes[0] == 3 || night.sim->pairs[i].nodes[1] == 3)
            count += (int)night.sim->pairs[i].attempts.count;
    return count;
}

static void one_pass_does_not_close_it(void **state)
{
    (void)state;
    find_the_card();
    assert_true(night_begin_command(NODES, RAILS, "rerun"));
    night.sim->stop_at_ms = 25000;
    night_run();
    assert_true(night.sim->nodes[3].hcas[1].passes > 0);
    assert_in_range(count_connections(), 1, CONNECTIONS - 1);
    assert_sql(OPEN, FINDING);
}

static void a_rerun_closes_it_with_twelve_connections(void **state)
{
    (void)state;
    find_the_card();
    assert_true(night_begin_command(NODES, RAILS, "rerun"));
    night_run();
    assert_in_range(count_connections(), CONNECTIONS, CONNECTIONS + SURVEYS);
    assert_int_equal(night.status, CAMPAIGN_PASS);
    assert_sql(OPEN, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        NIGHT_TEST(one_pass_does_not_close_it),
        NIGHT_TEST(a_rerun_closes_it_with_twelve_connections),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
