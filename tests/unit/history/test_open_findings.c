/* What it takes to close a finding, with campaigns that are planned as the command line does it. */
#include "db/status.h"
#include "tests/unit/history/nights.h"

static size_t nodes, rails;
static int campaign;

static int enter(void **state)
{
    nodes = 6;
    rails = 2;
    return nights_enter(state);
}

static void begin(const char *line)
{
    assert_true(night_begin_command(nodes, rails, line));
}

/* "fail: still-bad slow n1 mlx5_0" */
static void assert_ends(const char *wanted)
{
    char *sql =
        xasprintf("SELECT outcome || ' ' || kind || coalesce(' ' || node, '') ||"
                  " coalesce(' ' || hca, '') FROM v_followups WHERE campaign = %d ORDER BY 1",
                  campaign = night_run());
    char *followups = sample_sql("r.db", sql);

    assert_taken(
        xasprintf("%s:%s%s", campaign_status_names[night.status], *followups ? " " : "", followups),
        wanted);
    free(followups);
    free(sql);
}

static void assert_good(const char *wanted)
{
    char *listed = night_report(campaign, FORMAT_HOSTLIST, NODE_GOOD);

    assert_string_equal(text_trim(listed), wanted);
    free(listed);
}

static void assert_open(const char *wanted)
{
    assert_sql("SELECT kind, node, hca FROM v_open_findings ORDER BY 2, 3, 1", wanted);
}

static void assert_not_good(const char *wanted)
{
    assert_sql("SELECT id, status FROM v_status WHERE status != 'good' ORDER BY id", wanted);
}

static void begin_with(const char *line, size_t node, size_t rail, enum fault fault)
{
    begin(line);
    sim_break(night.sim, node, rail, fault);
}

static void find_dead_card(void)
{
    begin_with("run", 1, 0, FAULT_DEAD);
    assert_ends("fail:");
}

static void swap_cards(size_t a, size_t b, size_t rail)
{
    char *guid = card(night.sim, a, rail)->node_guid;

    card(night.sim, a, rail)->node_guid = card(night.sim, b, rail)->node_guid;
    card(night.sim, b, rail)->node_guid = guid;
}

static void what_narrows_one_rerun_leaves_it_incomplete_and_does_not_narrow_the_next(void **state)
{
    static const char *const narrowed[] = {"rerun --checks links", "rerun --exclude-hca mlx5_0",
                                           "rerun --hca mlx5_1", "rerun --passive"};

    (void)state;
    find_dead_card();
    for (size_t i = 0; i < COUNT_OF(narrowed); i++) {
        begin_with(narrowed[i], 1, 0, FAULT_DEAD);
        assert_ends("incomplete: not-retested no-traffic n1 mlx5_0");
        assert_not_good("n1|bad");
        begin_with("rerun", 1, 0, FAULT_DEAD);
        assert_int_equal(night.options.count, 0);
        assert_ends("fail: still-bad no-traffic n1 mlx5_0");
    }
    assert_sql("SELECT origin, campaign FROM v_open_findings", "1|9");
}

static void a_plain_rerun_brings_back_what_an_earlier_campaign_asked(void **state)
{
    (void)state;
    begin("run --soak 60s");
    night.sim->nodes[1].hcas[0].hot_after_ms = 20000;
    assert_ends("fail:");
    begin("run");
    assert_ends("pass:");
    assert_good("n[0,2-5]");
    assert_sql("SELECT node, label, status FROM v_hcas WHERE campaign = 2 AND status != 'good'",
               "n1|mlx5_0|untested");
    begin("run --checks links --exclude-hca mlx5_0");
    assert_ends("pass:");
    begin("rerun");
    assert_taken(strings_join(&night.options, " "), "soak=60s checks=links,rdma exclude-hca=");
    assert_taken(strings_join(&night.passed_on, " "), "checks=links exclude-hca=mlx5_0");
    assert_ends("pass: fixed slow n1 mlx5_0");
    assert_not_good("");
}

static void a_check_that_is_brought_back_demands_no_more_tools_than_at_first(void **state)
{
    (void)state;
    begin("run");
    *APPEND(night.sim->nodes[1].report.tools.tools, night.sim->nodes[1].report.tools.tool_count) =
        (struct tool_result){
            .name = xstrdup("flint"), .status = TOOL_FAIL, .detail = xstrdup("no")};
    assert_ends("fail:");
    begin("run --checks rdma");
    assert_ends("pass:");
    begin("rerun");
    assert_taken(strings_join(&night.options, " "), "checks=-links,+rdma,-ping,-iperf3");
    assert_ends("pass: fixed tool n1");
}

static void spare_rails_with_open_findings_are_tested(void **state)
{
    (void)state;
    rails = 10;
    begin_with("run --rails 8", 1, 0, FAULT_DEAD);
    sim_break(night.sim, 1, 8, FAULT_DEAD);
    sim_break(night.sim, 1, 9, FAULT_DEAD);
    assert_ends("fail:");
    begin_with("rerun", 1, 8, FAULT_DEAD);
    sim_break(night.sim, 1, 9, FAULT_DEAD);
    assert_ends("fail: fixed no-traffic n1 mlx5_0; still-bad no-traffic n1 mlx5_8; "
                "still-bad no-traffic n1 mlx5_9");
    assert_not_good("n1|bad");
    begin("rerun --rails all");
    assert_int_equal(night.sim->settings.rails, UNKNOWN);
    assert_taken(strings_join(&night.passed_on, " "), "rails=all");
    night_run();
    assert_open("");
}

static void nodes_that_lack_a_card_are_not_mended_by_the_loss_of_their_peers(void **state)
{
    (void)state;
    for (int round = 0; round < 2; round++) {
        begin_with(round ? "rerun" : "run", 0, 0, FAULT_ABSENT);
        sim_break(night.sim, 1, 0, FAULT_ABSENT);
        for (size_t n = 2; n < nodes; n++)
            night.sim->nodes[n].unreachable = round;
        assert_ends(
            round ? "incomplete: not-retested missing n0 mlx5_0; not-retested missing n1 mlx5_0"
                  : "fail:");
    }
    assert_good("");
    assert_sql(
        "SELECT count(*) FROM notes WHERE text GLOB '*n[[]0-1] stays open: too few other nodes*'",
        "1");
}

static void drift_needs_no_history_to_be_retested(void **state)
{
    (void)state;
    nights_pass(3, nodes, rails);
    for (int round = 0; round < 2; round++) {
        begin(round ? "rerun" : "run");
        night.pace[1][0] = 0.68;
        assert_ends(round ? "pass: still-bad drift n1 mlx5_0" : "pass:");
        assert_not_good("n1|suspect");
        night_prune(1);
    }
    assert_sql("SELECT id FROM v_campaigns; SELECT status FROM v_nodes WHERE id = 'n1'",
               "5; suspect");
    begin("rerun");
    assert_ends("pass: fixed drift n1 mlx5_0");
}

static void a_finding_follows_its_card_to_another_node(void **state)
{
    (void)state;
    find_dead_card();
    begin_with("rerun", 4, 0, FAULT_DEAD);
    swap_cards(1, 4, 0);
    assert_ends("fail: still-bad no-traffic n1 mlx5_0");
    assert_open("no-traffic|n4|mlx5_0");
    assert_not_good("n4|bad");
}

static void a_card_that_went_to_a_lost_node_is_not_gone(void **state)
{
    (void)state;
    find_dead_card();
    begin("rerun");
    swap_cards(1, 4, 0);
    night.sim->nodes[4].unreachable = true;
    night_run();
    assert_sql("SELECT outcome FROM v_followups", "not-retested");
    assert_not_good("n4|bad");
}

static void a_replaced_card_closes_nothing_until_the_new_one_has_passed(void **state)
{
    (void)state;
    find_dead_card();
    for (int tested = 0; tested < 2; tested++) {
        begin(tested ? "run" : "run --checks links");
        set_text(&card(night.sim, 1, 0)->node_guid, "b83f:0000:0009:0009");
        assert_ends("pass:");
        assert_open(tested ? "" : "no-traffic|n1|mlx5_0");
    }
    begin("run --checks links");
    swap_cards(1, 4, 0);
    assert_ends("pass:");
    assert_open("no-traffic|n4|mlx5_0");
}

static void a_lowered_gate_closes_nothing(void **state)
{
    (void)state;
    for (int round = 0; round < 2; round++) {
        begin(round ? "rerun --tcp-min-gbps 0" : "run");
        night.sim->nodes[1].tcp_slow = true;
        assert_ends(round ? "fail: still-bad slow n1" : "fail:");
    }
    assert_sql("SELECT node, kind FROM v_findings WHERE campaign = 2", "n1|slow");
    assert_not_good("n1|bad");
    begin("rerun --tcp-min-gbps 0");
    assert_ends("pass: fixed slow n1");
}

static void rails_that_were_slow_together_must_pass_together(void **state)
{
    (void)state;
    rails = 4;
    begin("run");
    night.sim->nodes[1].bottleneck = 3;
    assert_ends("fail:");
    for (int half = 0; half < 2; half++) {
        begin(half ? "rerun --hca mlx5_0,mlx5_2" : "rerun --hca mlx5_1,mlx5_3");
        night.sim->nodes[1].bottleneck = 3;
        assert_ends("incomplete: not-retested slow n1");
    }
    assert_open("slow|n1|mlx5_0; slow|n1|mlx5_1");
}

static void a_path_is_closed_only_by_the_same_two(void **state)
{
    (void)state;
    begin("run");
    sim_break_path(night.sim, 0, 1, 1);
    assert_ends("fail:");
    begin("run");
    night.sim->nodes[0].unreachable = true;
    night_run();
    assert_not_good("n0|suspect; n1|suspect");
    begin("rerun");
    assert_ends("pass: fixed path n0 mlx5_1; fixed unreachable n0");
}

static void an_excluded_card_keeps_its_node_from_being_good(void **state)
{
    (void)state;
    find_dead_card();
    night_exclude("n1", "mlx5_0");
    night_exclude("n3", "mlx5_1");
    night_exclude("n5", NULL);
    assert_good("n[0,2,4]");
    assert_not_good("n1|bad; n3|degraded; n5|untested");
    begin_with("rerun", 1, 0, FAULT_DEAD);
    assert_ends("pass: not-retested no-traffic n1 mlx5_0");
    assert_not_good("n1|degraded; n3|degraded; n5|untested");
    assert_good("n[0,2]");
}

static void the_findings_of_a_killed_campaign_are_open(void **state)
{
    (void)state;
    nights_pass(1, nodes, rails);
    begin_with("run", 1, 0, FAULT_ABSENT);
    night.killed_after = (int)nodes + 1;
    night_run();
    night_prune(0);
    assert_sql("SELECT count(*) FROM v_campaigns", "0");
    assert_not_good("n1|bad");
    nights_pass(1, nodes, rails);
    assert_open("");
}

static void a_bad_node_stays_bad_in_prometheus_on_a_night_without_it(void **state)
{
    char *metrics;

    (void)state;
    begin_with("run", 5, 0, FAULT_DEAD);
    night_run();
    nights_pass(1, 4, rails);
    metrics = night_report(2, FORMAT_PROMETHEUS, NODE_BAD);
    assert_contains(metrics, "railcheck_node_status{node=\"n5\",status=\"bad\"} 1\n");
    assert_contains(metrics, "railcheck_nodes{status=\"bad\"} 1\n");
    free(metrics);
}

static void a_closed_finding_asks_for_nothing_more(void **state)
{
    char node[] = "n1", hca[] = "mlx5_0";
    struct closures closed;
    struct error err;

    (void)state;
    rails = 3;
    begin_with("run", 1, 0, FAULT_SOMEWHAT_SLOW);
    sim_break(night.sim, 1, 1, FAULT_DEAD);
    night_run();
    assert_done(closures_add(night.db, &(struct exclusion_target){node, hca}, 1, "old cable",
                             &closed, &err),
                &err);
    schema_free(&closures_schema, &closed);
    assert_open("no-traffic|n1|mlx5_1");
    begin_with("rerun --min-ratio 0", 1, 0, FAULT_SOMEWHAT_SLOW);
    assert_ends("pass: fixed no-traffic n1 mlx5_1");
    night_prune(0);
    assert_sql("SELECT campaign, node, hca, kind, reason FROM v_closures",
               "1|n1|mlx5_0|slow|old cable");
}

static void a_warning_that_nothing_can_close_does_not_hold_a_rerun_up(void **state)
{
    (void)state;
    nodes = 8;
    begin("run");
    set_text(&card(night.sim, 1, 1)->firmware, "28.1");
    assert_ends("pass:");
    nodes = 2;
    begin_with("run", 0, 0, FAULT_DEAD);
    set_text(&card(night.sim, 1, 1)->firmware, "28.1");
    set_text(&card(night.sim, 0, 1)->firmware, "28.1");
    night_run();
    begin("rerun");
    set_text(&card(night.sim, 1, 1)->firmware, "28.1");
    set_text(&card(night.sim, 0, 1)->firmware, "28.1");
    assert_ends("pass: fixed ambiguous n0 mlx5_0; not-retested mismatch n1 mlx5_1");
}

static void a_warning_on_a_whole_fleet_is_open_once_and_closed_by_most_of_it(void **state)
{
    (void)state;
    for (size_t round = 0; round < 3; round++) {
        nodes = round ? 5 : 6;
        begin("run");
        for (size_t n = 0; n < nodes && round < 2; n++)
            card(night.sim, n, 1)->ports[0].state = PORT_DOWN;
        assert_ends("pass:");
        assert_open(round < 2 ? "port-down|-|mlx5_1" : "");
        assert_not_good("");
    }
}

static void a_dead_card_that_select_passes_over_is_tested(void **state)
{
    (void)state;
    find_dead_card();
    begin_with("rerun --rails 1 --select last", 1, 0, FAULT_DEAD);
    assert_ends("fail: still-bad no-traffic n1 mlx5_0");
    assert_not_good("n1|bad");
}

static void a_rail_that_lagged_gets_the_whole_load_back(void **state)
{
    (void)state;
    rails = 3;
    begin_with("run --rails 2", 1, 1, FAULT_SOMEWHAT_SLOW);
    assert_ends("pass:");
    begin("run --hca mlx5_0");
    assert_ends("pass:");
    begin("rerun");
    assert_taken(strings_join(&night.options, " "), "hca=");
    assert_ends("pass: fixed slow n1 mlx5_1");
}

#define TEST(test) cmocka_unit_test_setup_teardown(test, enter, nights_leave)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(what_narrows_one_rerun_leaves_it_incomplete_and_does_not_narrow_the_next),
        TEST(a_plain_rerun_brings_back_what_an_earlier_campaign_asked),
        TEST(a_check_that_is_brought_back_demands_no_more_tools_than_at_first),
        TEST(spare_rails_with_open_findings_are_tested),
        TEST(nodes_that_lack_a_card_are_not_mended_by_the_loss_of_their_peers),
        TEST(drift_needs_no_history_to_be_retested),
        TEST(a_finding_follows_its_card_to_another_node),
        TEST(a_card_that_went_to_a_lost_node_is_not_gone),
        TEST(a_replaced_card_closes_nothing_until_the_new_one_has_passed),
        TEST(a_lowered_gate_closes_nothing),
        TEST(rails_that_were_slow_together_must_pass_together),
        TEST(a_path_is_closed_only_by_the_same_two),
        TEST(an_excluded_card_keeps_its_node_from_being_good),
        TEST(the_findings_of_a_killed_campaign_are_open),
        TEST(a_bad_node_stays_bad_in_prometheus_on_a_night_without_it),
        TEST(a_closed_finding_asks_for_nothing_more),
        TEST(a_warning_on_a_whole_fleet_is_open_once_and_closed_by_most_of_it),
        TEST(a_dead_card_that_select_passes_over_is_tested),
        TEST(a_rail_that_lagged_gets_the_whole_load_back),
        TEST(a_warning_that_nothing_can_close_does_not_hold_a_rerun_up),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
