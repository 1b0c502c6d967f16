/* Where two features meet: partners, nodes in use, exclusions, expectations and congestion. */
#include <math.h>

#include "tests/sim/expect.h"

static struct sim *partnered(void **state, struct fleet_spec spec, size_t judged)
{
    struct sim *sim = fleet(state, spec);

    for (size_t i = judged; i < spec.nodes; i++)
        sim->roster.nodes[i].partner = true;
    return sim;
}

static struct fleet_spec flat(size_t nodes)
{
    return (struct fleet_spec){.nodes = nodes, .rails = 2};
}

static struct fleet_spec in_fours(size_t nodes)
{
    return (struct fleet_spec){.nodes = nodes, .rails = 2, .group_size = 4, .groups_known = true};
}

static void place_on_host(struct sim *sim, size_t node, const char *guid)
{
    set_text(&sim->nodes[node].report.facts.boot_id, "one boot");
    set_text(&card(sim, node, 0)->node_guid, guid);
}

static void an_alias_is_found_beyond_another_container_of_its_host(void **state)
{
    struct sim *sim = fleet(state, flat(3));

    place_on_host(sim, 0, "a");
    place_on_host(sim, 1, "b");
    place_on_host(sim, 2, "a");
    assert_findings(sim, "");
    assert_told(sim, "n2 was not tested: it is the same machine as n0");
    assert_nodes(sim, "good good untested");
}

static void of_a_partner_and_its_judged_alias_the_judged_one_is_kept(void **state)
{
    struct sim *sim = partnered(state, flat(5), 0);

    sim->roster.nodes[4].partner = false;
    place_on_host(sim, 0, "a");
    place_on_host(sim, 4, "a");
    assert_findings(sim, "");
    assert_int_equal(sim->status, CAMPAIGN_PASS);
    assert_int_equal(sim->nodes[0].jobs, 0);
}

static void two_partners_meet_for_a_reference_though_none_is_left_over(void **state)
{
    struct sim *sim = partnered(state, flat(3), 1);

    assert_findings(sim, "");
    assert_int_equal(sim->status, CAMPAIGN_PASS);
    assert_int_equal(sim->pair_count, 3);
    sim = partnered(state, flat(3), 1);
    sim_break_node(sim, 0, FAULT_SOMEWHAT_SLOW);
    assert_findings(sim, "fault slow n0");
}

static void nodes_for_which_no_partner_is_left_cross_the_spine_with_each_other(void **state)
{
    struct sim *sim = partnered(state, in_fours(13), 12);

    sim_group_of(sim, 4)->dead_uplinks = 1;
    assert_findings(sim, "fault fabric mlx5_0");
}

static void pairs_with_partners_keep_to_max_crossing(void **state)
{
    struct sim *sim = partnered(state, in_fours(8), 4);
    size_t crossing = 0;

    sim->settings.max_crossing = 1;
    assert_findings(sim, "");
    for (size_t i = 0; i < sim->pair_count; i++)
        crossing += sim->pairs[i].round == sim->rounds &&
                    sim->pairs[i].nodes[0] / 4 != sim->pairs[i].nodes[1] / 4;
    assert_int_equal(crossing, 1);
}

static void a_partner_that_drops_out_is_replaced_and_costs_no_pass(void **state)
{
    for (size_t i = 0; i < 6; i++) {
        struct sim *sim = partnered(state, flat(6), 1);
        struct sim_node *partner = &sim->nodes[1 + i / 2];

        *(i % 2 ? &partner->lost_in_job : &partner->busy_from_job) = 1;
        assert_findings(sim, "");
        assert_int_equal(sim->status, CAMPAIGN_PASS);
    }
}

static void partners_are_not_held_to_what_is_expected(void **state)
{
    struct sim *sim = partnered(state, flat(4), 1);

    sim->settings.expect.ofed = "25.01";
    for (size_t n = 0; n < 4; n++)
        set_text(&sim->nodes[n].report.facts.ofed, n ? "24.10" : "25.01");
    sim_run(sim);
    assert_int_equal(sim->status, CAMPAIGN_PASS);
}

static void a_switch_that_only_partners_hang_on_is_a_note(void **state)
{
    struct sim *sim = partnered(state, in_fours(8), 1);

    sim_group_of(sim, 4)->dead_switches = 1;
    assert_findings(sim, "");
    assert_int_equal(sim->status, CAMPAIGN_PASS);
    sim = partnered(state, in_fours(8), 1);
    for (size_t n = 4; n < 8; n++)
        card(sim, n, 0)->ports[0].state = PORT_DOWN;
    assert_findings(sim, "");
    assert_told(sim, "among the partners, mlx5_0 is down across switch group leaf1");
}

static void many_notes_on_partners_do_not_crowd_out_what_was_not_proved(void **state)
{
    struct sim *sim = partnered(state, flat(130), 1);

    for (size_t n = 4; n < 130; n++)
        sim->nodes[n].unreachable = true;
    assert_findings(sim, "");
    assert_told(sim, "further notes were left out");
    assert_told(sim, "no lasting load");
}

static void a_neighbour_in_use_does_not_stand_in_the_way_of_a_conviction(void **state)
{
    struct sim *sim = fleet(state, flat(7));

    sim_occupy(sim, 0);
    sim_break(sim, 1, 0, FAULT_DEAD);
    assert_findings(sim, "fault no-traffic n1 mlx5_0; warning busy n0");
}

static void the_only_idle_node_behind_an_unknown_dead_uplink_is_not_convicted(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 32, .rails = 2, .group_size = 16});

    for (size_t n = 0; n < 15; n++)
        sim_occupy(sim, n);
    sim_group_of(sim, 0)->dead_uplinks = 1;
    sim_run(sim);
    assert_int_equal(sim->nodes[15].status, NODE_SUSPECT);
}

static void an_excluded_card_does_not_hide_that_its_switch_is_down(void **state)
{
    struct sim *sim = fleet(state, in_fours(8));

    for (size_t n = 4; n < 8; n++)
        card(sim, n, 0)->ports[0].state = PORT_DOWN;
    sim_exclude(sim, 5, 0);
    assert_findings(sim, "fault fabric mlx5_0");
    assert_int_equal(sim->nodes[5].hcas[0].status, HCA_EXCLUDED);
}

static void an_excluded_node_need_not_be_provisioned(void **state)
{
    struct sim *sim = fleet(state, flat(3));

    sim_exclude(sim, 2, NONE);
    sim->roster.nodes[2].provision_error = xstrdup("no such instance");
    assert_findings(sim, "");
    assert_int_equal(sim->status, CAMPAIGN_PASS);
}

static void a_fleet_in_which_no_node_is_visited_is_incomplete(void **state)
{
    struct sim *sim = fleet(state, flat(2));

    sim_exclude(sim, 0, NONE);
    sim->roster.nodes[1].provision_error = xstrdup("no such instance");
    assert_findings(sim, "warning provision n1");
    assert_int_equal(sim->status, CAMPAIGN_INCOMPLETE);
}

static void a_node_in_use_is_said_to_be_that_whatever_else_is_unknown(void **state)
{
    struct sim *sim = fleet(state, flat(3));

    sim->settings.expect.rate_gbps = 200;
    card(sim, 2, 0)->ports[0].gbps = NAN;
    sim_occupy(sim, 2);
    assert_findings(sim, "warning busy n2");
    assert_told(sim, "mlx5_[0-1] of n2 (its node is in use)");
}

static void a_partner_with_only_congested_figures_does_not_show_who_lags(void **state)
{
    struct sim *sim = fleet(state, flat(8));

    sim->settings.min_ratio = 0.3;
    sim->settings.min_gbps = 0;
    sim_break(sim, 1, 0, FAULT_SOMEWHAT_SLOW);
    sim->nodes[4].hcas[0].crowded_jobs = sim->nodes[5].hcas[0].crowded_jobs = 9;
    assert_findings(sim, "warning slow n0+n1 mlx5_0");
}

static void nothing_is_said_of_the_programs_of_nodes_that_were_not_reached(void **state)
{
    struct sim *sim = fleet(state, flat(2));

    sim->nodes[0].unreachable = sim->nodes[1].unreachable = true;
    sim->settings.checks = 0;
    sim_run(sim);
    for (size_t i = 0; i < sim->notes.count; i++)
        assert_null(strstr(sim->notes.items[i], "no node has it"));
}

static void nodes_that_are_alone_in_their_groups_keep_to_max_crossing(void **state)
{
    struct sim *sim =
        fleet(state, (struct fleet_spec){12, 2, .group_size = 1, .groups_known = true});

    sim->settings.pairing = PAIRING_WITHIN;
    sim->settings.max_crossing = 2;
    assert_findings(sim, "");
    assert_int_equal(sim->status, CAMPAIGN_PASS);
    assert_int_equal(sim->most_running, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SIM_TEST(an_alias_is_found_beyond_another_container_of_its_host),
        SIM_TEST(of_a_partner_and_its_judged_alias_the_judged_one_is_kept),
        SIM_TEST(two_partners_meet_for_a_reference_though_none_is_left_over),
        SIM_TEST(nodes_for_which_no_partner_is_left_cross_the_spine_with_each_other),
        SIM_TEST(pairs_with_partners_keep_to_max_crossing),
        SIM_TEST(a_partner_that_drops_out_is_replaced_and_costs_no_pass),
        SIM_TEST(partners_are_not_held_to_what_is_expected),
        SIM_TEST(a_switch_that_only_partners_hang_on_is_a_note),
        SIM_TEST(many_notes_on_partners_do_not_crowd_out_what_was_not_proved),
        SIM_TEST(a_neighbour_in_use_does_not_stand_in_the_way_of_a_conviction),
        SIM_TEST(the_only_idle_node_behind_an_unknown_dead_uplink_is_not_convicted),
        SIM_TEST(an_excluded_card_does_not_hide_that_its_switch_is_down),
        SIM_TEST(an_excluded_node_need_not_be_provisioned),
        SIM_TEST(a_fleet_in_which_no_node_is_visited_is_incomplete),
        SIM_TEST(a_node_in_use_is_said_to_be_that_whatever_else_is_unknown),
        SIM_TEST(a_partner_with_only_congested_figures_does_not_show_who_lags),
        SIM_TEST(nothing_is_said_of_the_programs_of_nodes_that_were_not_reached),
        SIM_TEST(nodes_that_are_alone_in_their_groups_keep_to_max_crossing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
