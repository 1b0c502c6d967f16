#include "history/diff.h"
#include "tests/unit/history/nights.h"

static void assert_followups(const char *wanted)
{
    char *sql = xasprintf("SELECT outcome || ' ' || kind || ' ' || coalesce(node, '-') || ' ' ||"
                          " coalesce(hca, '-') FROM v_followups WHERE campaign = %d ORDER BY 1",
                          night_run());

    assert_sql(sql, wanted);
    free(sql);
}

static void run_with(size_t node, size_t rail, enum fault fault)
{
    night_begin(6, 2);
    sim_break(night.sim, node, rail, fault);
    night_run();
}

static void a_rerun_and_its_rerun_say_what_is_fixed_still_bad_and_new(void **state)
{
    (void)state;
    night_begin(6, 2);
    sim_break(night.sim, 1, 0, FAULT_DEAD);
    sim_break(night.sim, 2, 1, FAULT_SLOW);
    night_run();
    night_begin_rerun(6, 2);
    sim_break(night.sim, 2, 1, FAULT_SLOW);
    sim_break(night.sim, 1, 1, FAULT_CORRUPT);
    assert_followups("fixed no-traffic n1 mlx5_0; new corrupt n1 mlx5_1; still-bad slow n2 mlx5_1");
    night_begin_rerun(6, 2);
    assert_followups("fixed corrupt n1 mlx5_1; fixed slow n2 mlx5_1");
}

static void what_was_not_measured_is_not_fixed_and_stays_owed(void **state)
{
    (void)state;
    run_with(1, 0, FAULT_DEAD);
    night_begin_rerun(6, 2);
    night.sim->nodes[1].unreachable = true;
    assert_followups("new unreachable n1 -; not-retested no-traffic n1 mlx5_0");
    night_begin_rerun(6, 2);
    strings_add(&night.sim->settings.excluded_hcas, "mlx5_0");
    assert_followups("fixed unreachable n1 -; not-retested no-traffic n1 mlx5_0");
    assert_int_equal(night.status, CAMPAIGN_INCOMPLETE);
    night_begin_rerun(6, 2);
    night.sim->settings.checks = 1u << CHECK_PING;
    assert_followups("not-retested no-traffic n1 mlx5_0");
    night_begin_rerun(6, 2);
    assert_followups("fixed no-traffic n1 mlx5_0");
}

static void a_killed_rerun_claims_nothing(void **state)
{
    struct writer *writer;
    struct error err;

    (void)state;
    run_with(1, 0, FAULT_DEAD);
    night_begin_rerun(6, 2);
    assert_done(writer_create(night.db,
                              &(struct campaign_start){1, NULL, &night.sim->roster, &night.options},
                              &writer, &err),
                &err);
    writer_destroy(writer);
    assert_sql("SELECT campaign, outcome FROM v_followups", "2|not-retested");
    night_begin_rerun(6, 2);
    assert_followups("fixed no-traffic n1 mlx5_0");
}

static void a_dead_card_that_is_now_slow_or_gone_is_still_bad(void **state)
{
    (void)state;
    run_with(1, 0, FAULT_DEAD);
    night_begin_rerun(6, 2);
    sim_break(night.sim, 1, 0, FAULT_SLOW);
    assert_followups("new slow n1 mlx5_0; still-bad no-traffic n1 mlx5_0");
    night_begin_rerun(6, 2);
    sim_break(night.sim, 1, 0, FAULT_ABSENT);
    assert_followups(
        "new missing n1 mlx5_0; still-bad no-traffic n1 mlx5_0; still-bad slow n1 mlx5_0");
    night_begin_rerun(6, 2);
    assert_followups("fixed missing n1 mlx5_0; fixed no-traffic n1 mlx5_0; fixed slow n1 mlx5_0");
}

static void a_new_card_in_the_place_of_a_bad_one_is_a_repair(void **state)
{
    (void)state;
    run_with(1, 0, FAULT_DEAD);
    night_begin_rerun(6, 2);
    set_text(&card(night.sim, 1, 0)->node_guid, "b83f:0000:0009:0009");
    assert_followups("fixed no-traffic n1 mlx5_0");
}

static void a_warning_is_looked_at_again_by_the_check_that_raised_it(void **state)
{
    (void)state;
    night_begin(6, 2);
    set_text(&card(night.sim, 4, 1)->firmware, "28.1");
    night_run();
    night_begin_rerun(6, 2);
    night.sim->settings.checks = 1u << CHECK_RDMA;
    strings_add(&night.options, "checks=rdma");
    assert_followups("not-retested mismatch n4 mlx5_1");
    night_begin_rerun(6, 2);
    assert_followups("fixed mismatch n4 mlx5_1");
}

static void drift_is_fixed_only_when_the_figure_is_back(void **state)
{
    (void)state;
    nights_pass(3, 4, 1);
    night_begin(4, 1);
    night.pace[1][0] = 0.7;
    night_run();
    night_begin_rerun(4, 1);
    night.pace[1][0] = 0.7;
    assert_followups("still-bad drift n1 mlx5_0");
    night_begin_rerun(4, 1);
    assert_followups("fixed drift n1 mlx5_0");
}

static void a_path_and_a_switch_are_fixed_when_what_failed_passes(void **state)
{
    (void)state;
    night_begin(6, 2);
    sim_break_path(night.sim, 0, 1, 1);
    night_run();
    night_begin_rerun(6, 2);
    assert_followups("fixed path n0 mlx5_1");

    night_begin(4, 2);
    night.sim->groups[0].dead_switches = 1;
    night_run();
    night_begin_rerun(4, 2);
    night.sim->groups[0].dead_switches = 1;
    assert_followups("still-bad fabric - mlx5_0");
    night_begin_rerun(4, 2);
    assert_followups("fixed fabric - mlx5_0");
}

static void a_rerun_keeps_names_shapes_and_partners(void **state)
{
    const struct roster_node *nodes;

    (void)state;
    night_begin(6, 2);
    sim_break(night.sim, 1, 0, FAULT_DEAD);
    night.sim->roster.nodes[1].name = xstrdup("web-1");
    night.sim->roster.nodes[1].shape = xstrdup("BM.GPU4.8");
    night.sim->roster.nodes[5].partner = true;
    night_run();
    night_begin_rerun(6, 2);
    nodes = night.sim->roster.nodes;
    assert_taken(xasprintf("%s %s", nodes[1].name, nodes[1].shape), "web-1 BM.GPU4.8");
    assert_true(nodes[5].partner && !nodes[1].partner && !nodes[1].spare);
}

static void an_expectation_that_is_dropped_is_no_repair(void **state)
{
    (void)state;
    night_begin(6, 2);
    night.sim->settings.expect.rate_gbps = 400;
    night.sim->roster.nodes[1].partner = true;
    for (size_t n = 2; n < 6; n++)
        card(night.sim, n, 0)->ports[0].gbps = card(night.sim, n, 1)->ports[0].gbps = 400;
    night.sim->settings.checks = 1u << CHECK_LINKS;
    strings_add(&night.options, "expect=rate=400");
    night_run();
    night_begin_rerun(6, 2);
    night_run();
    assert_sql("SELECT DISTINCT outcome FROM v_followups WHERE campaign = 2 AND node = 'n0'",
               "not-retested");
}

static void a_gate_that_is_dropped_is_no_repair(void **state)
{
    (void)state;
    run_with(1, 0, FAULT_SOMEWHAT_SLOW);
    for (int repaired = 0; repaired < 2; repaired++) {
        night_begin_rerun(6, 2);
        sim_break(night.sim, 1, 0, repaired ? FAULT_NONE : FAULT_SOMEWHAT_SLOW);
        night.sim->settings.min_ratio = 0;
        strings_add(&night.options, "min-ratio=0");
        assert_followups(repaired ? "fixed slow n1 mlx5_0" : "still-bad slow n1 mlx5_0");
    }
}

static void a_diff_with_a_killed_campaign_shows_no_repair(void **state)
{
    struct difference difference;
    struct error err;

    (void)state;
    run_with(1, 0, FAULT_DEAD);
    nights_pass(1, 6, 2);
    assert_sql("UPDATE campaigns SET finished = NULL WHERE id = 2", "");
    assert_done(diff_campaigns(night.db, 1, 2, &difference, &err), &err);
    assert_int_equal(difference.findings.items[0].outcome, FOLLOWUP_NOT_RETESTED);
    difference_free(&difference);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        NIGHT_TEST(a_rerun_and_its_rerun_say_what_is_fixed_still_bad_and_new),
        NIGHT_TEST(what_was_not_measured_is_not_fixed_and_stays_owed),
        NIGHT_TEST(a_killed_rerun_claims_nothing),
        NIGHT_TEST(a_dead_card_that_is_now_slow_or_gone_is_still_bad),
        NIGHT_TEST(a_new_card_in_the_place_of_a_bad_one_is_a_repair),
        NIGHT_TEST(a_warning_is_looked_at_again_by_the_check_that_raised_it),
        NIGHT_TEST(drift_is_fixed_only_when_the_figure_is_back),
        NIGHT_TEST(a_path_and_a_switch_are_fixed_when_what_failed_passes),
        NIGHT_TEST(a_rerun_keeps_names_shapes_and_partners),
        NIGHT_TEST(an_expectation_that_is_dropped_is_no_repair),
        NIGHT_TEST(a_gate_that_is_dropped_is_no_repair),
        NIGHT_TEST(a_diff_with_a_killed_campaign_shows_no_repair),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
