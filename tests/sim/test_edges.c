/* Where exactly the gates and the rules of evidence draw their lines. See tests/bench/mutate. */
#include "tests/sim/expect.h"

static struct sim *nodes(void **state, size_t count)
{
    return fleet(state, (struct fleet_spec){.nodes = count, .rails = 2});
}

static struct sim *in_groups(void **state, size_t count, size_t group_size)
{
    return fleet(state,
                 (struct fleet_spec){
                     .nodes = count, .rails = 2, .group_size = group_size, .groups_known = true});
}

static void share_a_pcie_link(struct sim *sim, size_t node)
{
    sim->nodes[node].bottleneck = 3;
    for (size_t rail = 0; rail < 2; rail++)
        sim_add_pcie_link(sim, node, rail, "0000:10:00", 16, 16);
}

static void a_pair_of_two_kinds_is_held_to_the_slower_link_and_median(void **state)
{
    struct sim *sim = nodes(state, 6);

    sim->roster.nodes[0].shape = xstrdup("older");
    sim_break_node(sim, 0, FAULT_SLOW);
    card(sim, 0, 0)->ports[0].gbps = card(sim, 0, 1)->ports[0].gbps = 100;
    assert_findings(sim, "");
}

static void a_rail_is_held_against_the_others_in_the_same_direction(void **state)
{
    struct sim *sim = nodes(state, 2);

    sim->settings.min_gbps = 0;
    sim_break_node(sim, 0, FAULT_RECEIVES_SLOWLY);
    assert_findings(sim, "");
}

static void one_node_with_a_shared_link_is_not_held_to_the_fleet_s_median(void **state)
{
    struct sim *sim = nodes(state, 6);

    share_a_pcie_link(sim, 0);
    assert_findings(sim, "");
}

static void a_card_gets_no_allowance_for_a_neighbour_that_is_idle(void **state)
{
    struct sim *sim = nodes(state, 6);

    sim->settings.rails = 1;
    share_a_pcie_link(sim, 0);
    sim_break(sim, 0, 0, FAULT_SLOW);
    sim_run(sim);
    assert_string_equal(sim->exclusions.count ? sim->exclusions.items[0] : "", "n0 mlx5_0");
}

static void three_slow_nodes_of_eight_do_not_drag_the_median_down(void **state)
{
    struct sim *sim = nodes(state, 8);

    sim->settings.pairing = PAIRING_WITHIN;
    for (size_t n = 0; n < 3; n++)
        sim_break_node(sim, n, FAULT_SOMEWHAT_SLOW);
    assert_findings(sim, "fault slow n0; fault slow n1; fault slow n2");
}

static void after_wrong_bytes_an_end_must_pass_twice_with_others(void **state)
{
    struct sim *sim = nodes(state, 6);
    size_t passes = 0;

    sim->settings.pairing = PAIRING_WITHIN;
    sim_break(sim, 0, 0, FAULT_CORRUPT_ONCE);
    assert_findings(sim, "fault ambiguous n0+n1 mlx5_0");
    for (const struct sim_pair *p = sim->pairs; p < sim->pairs + sim->pair_count; p++)
        passes += (p->nodes[0] == 0 || p->nodes[1] == 0) && p->nodes[0] + p->nodes[1] > 1;
    assert_int_equal(passes, 2);
}

static void a_crossing_counts_only_once_both_groups_have_passed_one(void **state)
{
    struct sim *sim = in_groups(state, 9, 4);

    sim_group_of(sim, 8)->dead_uplinks = 1;
    sim_run(sim);
    assert_int_equal(sim->nodes[8].status, NODE_SUSPECT);
}

static void a_noisy_fleet_takes_more_failures_to_convict(void **state)
{
    int failures[2];

    for (int noisy = 0; noisy < 2; noisy++) {
        struct sim *sim = in_groups(state, 1024, 32);

        sim->spec.noise = noisy * 0.01;
        sim->settings.pairing = PAIRING_WITHIN;
        sim_break(sim, 7, 0, FAULT_DEAD);
        sim_run(sim);
        assert_int_equal(sim->nodes[7].hcas[0].status, HCA_BAD);
        failures[noisy] = sim->nodes[7].hcas[0].failures;
    }
    assert_int_equal(failures[0], 3);
    assert_true(failures[1] > 4);
}

static void bad_cards_on_a_third_of_the_nodes_are_not_the_fabric(void **state)
{
    struct sim *sim = in_groups(state, 24, 24);

    for (size_t n = 0; n < 24; n += 3)
        sim_break(sim, n, 0, FAULT_DEAD);
    sim_run(sim);
    assert_int_equal(sim_score(sim).missed, 0);
    assert_int_equal(sim->finding_count, 8);
}

static struct sim *with_one_crossing(void **state)
{
    struct sim *sim = in_groups(state, 8, 4);

    sim->settings.pairing = PAIRING_WITHIN;
    sim->settings.max_crossing = 1;
    return sim;
}

static void one_failing_crossing_is_a_path_and_not_an_uplink(void **state)
{
    struct sim *sim = with_one_crossing(state);
    struct sim_pair crossing;

    sim_run(sim);
    crossing = sim->pairs[sim->pair_count - 1];
    sim = with_one_crossing(state);
    sim_break_path(sim, crossing.nodes[0], crossing.nodes[1], 0);
    sim_run(sim);
    assert_int_equal(sim->finding_count, 1);
    assert_int_equal(sim->findings[0].kind, FINDING_PATH);
}

static void a_failure_that_nobody_is_left_to_follow_up_is_no_pass(void **state)
{
    struct sim *sim = nodes(state, 2);

    sim->roster.nodes[1].partner = true;
    sim->nodes[1].lost_in_job = 2;
    sim_break(sim, 0, 0, FAULT_DEAD);
    assert_findings(sim, "");
    assert_int_equal(sim->status, CAMPAIGN_INCOMPLETE);
}

static void a_spare_that_a_rerun_does_not_need_is_not_called_good(void **state)
{
    struct sim *sim = nodes(state, 3);

    sim->roster.next_survey = UNKNOWN;
    *APPEND(sim->roster.pairs, sim->roster.pair_count) = (struct roster_pair){0, 1};
    sim->roster.nodes[2].spare = true;
    assert_findings(sim, "");
    assert_nodes(sim, "good good untested");
}

static void a_laggard_fails_the_campaign_under_fail_on_warning(void **state)
{
    struct sim *sim = nodes(state, 6);

    sim->settings.min_ratio = 0.5;
    sim->settings.fail_on = SEVERITY_WARNING;
    sim_break(sim, 2, 1, FAULT_SOMEWHAT_SLOW);
    assert_findings(sim, "warning slow n2 mlx5_1");
    assert_int_equal(sim->status, CAMPAIGN_FAIL);
}

static void an_excluded_card_counts_towards_the_rails_expected(void **state)
{
    struct sim *sim = nodes(state, 4);

    sim->settings.expect.rails = 2;
    sim_exclude(sim, 1, 0);
    assert_findings(sim, "");
    assert_int_equal(sim->status, CAMPAIGN_PASS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SIM_TEST(a_pair_of_two_kinds_is_held_to_the_slower_link_and_median),
        SIM_TEST(a_rail_is_held_against_the_others_in_the_same_direction),
        SIM_TEST(one_node_with_a_shared_link_is_not_held_to_the_fleet_s_median),
        SIM_TEST(a_card_gets_no_allowance_for_a_neighbour_that_is_idle),
        SIM_TEST(three_slow_nodes_of_eight_do_not_drag_the_median_down),
        SIM_TEST(after_wrong_bytes_an_end_must_pass_twice_with_others),
        SIM_TEST(a_crossing_counts_only_once_both_groups_have_passed_one),
        SIM_TEST(a_noisy_fleet_takes_more_failures_to_convict),
        SIM_TEST(bad_cards_on_a_third_of_the_nodes_are_not_the_fabric),
        SIM_TEST(one_failing_crossing_is_a_path_and_not_an_uplink),
        SIM_TEST(a_failure_that_nobody_is_left_to_follow_up_is_no_pass),
        SIM_TEST(a_spare_that_a_rerun_does_not_need_is_not_called_good),
        SIM_TEST(a_laggard_fails_the_campaign_under_fail_on_warning),
        SIM_TEST(an_excluded_card_counts_towards_the_rails_expected),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
