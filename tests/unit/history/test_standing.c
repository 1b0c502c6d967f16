#include "tests/unit/history/nights.h"

#define LATEST " campaign = (SELECT max(id) FROM campaigns)"

/* Runs the campaign, which must pass with no finding and no pair that fails. */
static void assert_obeyed(const char *wanted)
{
    night_run();
    assert_owned_text(sim_findings(night.sim), "");
    assert_int_equal(night.status, CAMPAIGN_PASS);
    assert_sql("SELECT DISTINCT status FROM v_pairs WHERE" LATEST, "pass");
    assert_sql("SELECT node, hca, reason FROM v_obeyed_exclusions WHERE" LATEST, wanted);
}

static void assert_noted(const char *part)
{
    char *notes = sample_sql("r.db", "SELECT text FROM notes WHERE" LATEST);

    assert_contains(notes, part);
    free(notes);
}

static void an_excluded_card_is_left_out_and_its_partners_card_is_still_tested(void **state)
{
    (void)state;
    night_exclude("n1", "mlx5_1");
    night_begin(4, 2);
    sim_break(night.sim, 1, 1, FAULT_DEAD);
    assert_obeyed("n1|mlx5_1|ticket 7");
    assert_sql("SELECT node, label, status FROM v_hcas WHERE status != 'good'",
               "n1|mlx5_1|excluded");
    assert_sql("SELECT count(*) FROM v_measurements WHERE from_node = 'n1' AND from_hca = 'mlx5_1'",
               "0");
    assert_sql("SELECT guid FROM v_standing_exclusions", "b83f:0000:0001:0001");
}

static void exclusions_fail_no_pair_of_two_nodes_and_no_count_of_rails(void **state)
{
    (void)state;
    night_exclude("n1", "mlx5_1");
    night_begin(2, 3);
    assert_obeyed("n1|mlx5_1|ticket 7");
    night_exclude("n0", "mlx5_0");
    night_begin(4, 3);
    night.sim->settings.rails = night.sim->settings.expect.rails = 3;
    assert_obeyed("n0|mlx5_0|ticket 7; n1|mlx5_1|ticket 7");

    night_begin(4, 3);
    night.sim->settings.rails = 3;
    sim_break(night.sim, 1, 2, FAULT_DEAD);
    night_run();
    assert_owned_text(sim_findings(night.sim), "fault no-traffic n1 mlx5_2");
}

static void a_card_is_followed_through_a_rename_and_to_another_node(void **state)
{
    (void)state;
    nights_pass(1, 4, 2);
    night_exclude("n1", "mlx5_1");
    night_begin(4, 2);
    set_text(&card(night.sim, 1, 1)->name, "ib7");
    set_text(&night.sim->nodes[1].report.facts.netdevs[2].hca, "ib7");
    assert_obeyed("n1|ib7|ticket 7");
    night_begin(4, 2);
    set_text(&night.sim->roster.nodes[1].id, "gpu7");
    assert_obeyed("gpu7|mlx5_1|ticket 7");
    night_begin(4, 2);
    set_text(&card(night.sim, 1, 1)->node_guid, "b83f:0000:0009:0009");
    set_text(&card(night.sim, 3, 1)->node_guid, "b83f:0000:0001:0001");
    assert_obeyed("n3|mlx5_1|ticket 7");
}

static void a_card_that_was_taken_out_is_not_missed_and_its_successor_is_tested(void **state)
{
    (void)state;
    nights_pass(1, 4, 2);
    night_exclude("n1", "mlx5_0");
    night_begin(4, 2);
    sim_break(night.sim, 1, 0, FAULT_ABSENT);
    assert_obeyed("n1|mlx5_0|ticket 7");
    assert_sql("SELECT label, status FROM v_hcas WHERE node = 'n1' AND" LATEST, "mlx5_0|good");
    night_begin(4, 2);
    set_text(&card(night.sim, 1, 0)->node_guid, "b83f:0000:0009:0009");
    assert_obeyed("");
    assert_noted("has been replaced, and is tested again: railcheck exclude clear n1:mlx5_0");
    assert_sql("SELECT DISTINCT status FROM v_hcas WHERE" LATEST, "good");
}

static void an_excluded_node_is_untested_and_leaves_nothing_open(void **state)
{
    (void)state;
    night_exclude("n1", NULL);
    night_begin(4, 1);
    assert_obeyed("n1|-|ticket 7");
    assert_sql("SELECT id, status, reason, facts FROM v_nodes WHERE status != 'good'",
               "n1|untested|under a standing exclusion|-");
    night_begin_rerun(4, 1);
    assert_int_equal(night.sim->roster.node_count, 0);
    assert_sql("DELETE FROM standing_exclusions", "");
    night_begin_rerun(4, 1);
    assert_obeyed("");
    assert_sql("SELECT status FROM v_nodes WHERE id = 'n1' AND" LATEST, "good");
}

static void with_every_node_excluded_nothing_passes(void **state)
{
    (void)state;
    night_exclude("n0", NULL);
    night_exclude("n1", NULL);
    night_begin(2, 1);
    night_run();
    assert_int_equal(night.status, CAMPAIGN_INCOMPLETE);
    assert_noted("leave no node to test");
}

static void test_excluded_says_which_can_be_cleared(void **state)
{
    (void)state;
    night_exclude("n0", NULL);
    night_exclude("n1", "mlx5_0");
    night_exclude("n2", "mlx5_1");
    night_exclude("n3", "mlx5_0");
    night_begin(6, 2);
    night.sim->settings.test_excluded = true;
    night.sim->nodes[3].unreachable = true;
    sim_break(night.sim, 2, 1, FAULT_DEAD);
    night_run();
    assert_noted("n0 passed, so its exclusion can go: railcheck exclude clear n0");
    assert_noted("railcheck exclude clear n1:mlx5_0");
    assert_noted("n2:mlx5_1 is still bad");
    assert_noted("n3:mlx5_0 was not measured");
    assert_sql("SELECT count(*) FROM v_obeyed_exclusions", "0");
}

static void no_exclusion_can_go_while_its_fault_stays_open(void **state)
{
    (void)state;
    night_begin(6, 2);
    sim_break(night.sim, 1, 0, FAULT_SLOW);
    sim_break(night.sim, 2, 0, FAULT_SLOW);
    night_run();
    night_exclude("n1", "mlx5_0");
    night_exclude("n2", NULL);
    night_begin_command(6, 2, "run --test-excluded --min-ratio 0 --warn-ratio 0 --min-share 0");
    sim_break(night.sim, 1, 0, FAULT_SLOW);
    night_run();
    assert_noted("n1:mlx5_0 is still suspect; keep its exclusion");
    night_begin(6, 2);
    sim_break(night.sim, 2, 0, FAULT_SLOW);
    night.sim->settings.test_excluded = true;
    night_run();
    night_begin_command(6, 2, "run --test-excluded --hca mlx5_1");
    night_run();
    assert_noted("n2 still has an open fault; keep its exclusion");
}

static void a_campaign_that_has_not_ended_lists_no_node_as_good(void **state)
{
    (void)state;
    nights_pass(1, 2, 1);
    assert_taken(night_report(1, FORMAT_HOSTLIST, NODE_GOOD), "n[0-1]\n");
    assert_sql("UPDATE campaigns SET finished = NULL, status = 'incomplete'", "");
    assert_taken(night_report(1, FORMAT_HOSTLIST, NODE_GOOD), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        NIGHT_TEST(an_excluded_card_is_left_out_and_its_partners_card_is_still_tested),
        NIGHT_TEST(exclusions_fail_no_pair_of_two_nodes_and_no_count_of_rails),
        NIGHT_TEST(a_card_is_followed_through_a_rename_and_to_another_node),
        NIGHT_TEST(a_card_that_was_taken_out_is_not_missed_and_its_successor_is_tested),
        NIGHT_TEST(an_excluded_node_is_untested_and_leaves_nothing_open),
        NIGHT_TEST(with_every_node_excluded_nothing_passes),
        NIGHT_TEST(test_excluded_says_which_can_be_cleared),
        NIGHT_TEST(no_exclusion_can_go_while_its_fault_stays_open),
        NIGHT_TEST(a_campaign_that_has_not_ended_lists_no_node_as_good),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
