/* What a pass means: partners, expectations, baselines, laggards, and what was not proved. */
#include <math.h>

#include "tests/sim/expect.h"

static struct sim *nodes(void **state, size_t count)
{
    return fleet(state, (struct fleet_spec){.nodes = count, .rails = 2});
}

/* n0 is judged, and the rest are its partners. */
static struct sim *with_partners(void **state, size_t count)
{
    struct sim *sim = nodes(state, count);

    for (size_t i = 1; i < count; i++)
        sim->roster.nodes[i].partner = true;
    return sim;
}

static void a_node_is_judged_alone_and_most_partners_get_no_traffic(void **state)
{
    struct sim *sim = with_partners(state, 8);

    assert_findings(sim, "");
    assert_int_equal(sim->status, CAMPAIGN_PASS);
    assert_round(sim, 1, "n0+n1 pass; n2+n3 pass");
    assert_round(sim, 2, "n0+n2 pass");
    assert_int_equal(sim->pair_count, 3);
    assert_int_equal(sim->nodes[0].status, NODE_GOOD);
    assert_int_equal(sim->nodes[1].status, NODE_UNTESTED);
}

static void a_card_that_is_still_bad_is_convicted_by_partners(void **state)
{
    struct sim *sim = with_partners(state, 4);

    sim_break(sim, 0, 1, FAULT_DEAD);
    assert_findings(sim, "fault no-traffic n0 mlx5_1");
}

static void a_node_that_is_evenly_slow_is_found_against_its_partners(void **state)
{
    struct sim *sim = with_partners(state, 4);

    sim_break_node(sim, 0, FAULT_SOMEWHAT_SLOW);
    assert_findings(sim, "fault slow n0");
}

static void a_bad_partner_is_a_note_and_does_not_fail_the_node(void **state)
{
    struct sim *sim = with_partners(state, 6);

    sim_break(sim, 1, 0, FAULT_DEAD);
    sim->nodes[5].unreachable = true;
    assert_findings(sim, "");
    assert_int_equal(sim->status, CAMPAIGN_PASS);
    assert_told(sim, "partner n1 was not judged, but its mlx5_0 carries no traffic");
    assert_told(sim, "partner n5 was not judged, but cannot be reached");
    assert_int_equal(sim->nodes[1].hcas[0].status, HCA_UNUSED);
}

static void one_partner_that_fails_with_it_leaves_the_node_in_doubt(void **state)
{
    struct sim *sim = nodes(state, 2);

    sim->roster.nodes[0].partner = true;
    sim_break(sim, 0, 0, FAULT_DEAD);
    assert_findings(sim, "fault ambiguous n1+n0 mlx5_0");
    assert_nodes(sim, "untested suspect");
}

static void without_a_partner_that_answers_nothing_passes(void **state)
{
    struct sim *sim = with_partners(state, 2);

    sim->nodes[1].unreachable = true;
    sim_run(sim);
    assert_int_equal(sim->status, CAMPAIGN_INCOMPLETE);
}

static void a_rail_that_both_nodes_lack_fails_only_against_an_expectation(void **state)
{
    struct sim *sim = nodes(state, 2);

    sim->settings.expect.rails = 2;
    assert_findings(sim, "");
    sim = nodes(state, 2);
    sim->settings.expect.rails = 3;
    assert_findings(sim, "fault mismatch n0; fault mismatch n1");
    assert_told(sim, "has 2 active rails, not 3");
    assert_nodes(sim, "bad bad");
}

static void a_rate_is_a_floor(void **state)
{
    struct sim *sim = nodes(state, 2);

    sim->settings.expect.rate_gbps = 200;
    assert_findings(sim, "");
    sim = nodes(state, 2);
    sim->settings.expect.rate_gbps = 200;
    card(sim, 0, 1)->ports[0].gbps = card(sim, 1, 1)->ports[0].gbps = 100;
    assert_findings(sim, "fault mismatch n0 mlx5_1; fault mismatch n1 mlx5_1");
}

static void what_is_expected_and_cannot_be_read_is_no_pass(void **state)
{
    struct sim *sim = nodes(state, 2);

    sim->settings.expect.rate_gbps = 200;
    card(sim, 0, 1)->ports[0].gbps = NAN;
    assert_findings(sim, "");
    assert_nodes(sim, "untested good");
    assert_int_equal(sim->status, CAMPAIGN_INCOMPLETE);
}

static void a_version_is_matched_by_whole_parts(void **state)
{
    static const struct {
        char *wanted;
        bool met;
    } cases[] = {{"24.10", true},
                 {"24.10-1.1.4.0", true},
                 {"24.1", false},
                 {"4.10", false},
                 {"10-1", false}};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct sim *sim = nodes(state, 2);

        sim->settings.expect.ofed = cases[i].wanted;
        for (size_t n = 0; n < 2; n++)
            set_text(&sim->nodes[n].report.facts.ofed, "MLNX_OFED_LINUX-24.10-1.1.4.0");
        assert_findings(sim, cases[i].met ? "" : "fault mismatch n0; fault mismatch n1");
    }
}

static struct sim *with_baseline(void **state, size_t rails)
{
    static struct baseline_rail earlier[3];
    struct sim *sim = nodes(state, 2);

    for (size_t i = 0; i < rails; i++)
        earlier[i] = (struct baseline_rail){200};
    sim->settings.baseline = (struct baseline){7, earlier, rails};
    return sim;
}

static void a_baseline_catches_what_is_wrong_on_both_nodes(void **state)
{
    char *firmware[] = {"1.2.3"};
    struct sim *sim = with_baseline(state, 2);

    assert_findings(sim, "");
    assert_findings(with_baseline(state, 3), "fault mismatch n0; fault mismatch n1");
    sim = with_baseline(state, 2);
    sim->settings.baseline.firmware = (struct strings){firmware, 1};
    for (size_t i = 0; i < 4; i++)
        set_text(&card(sim, i / 2, i % 2)->firmware, "1.2.4");
    assert_findings(sim, "fault mismatch n0; fault mismatch n1");
    assert_told(sim, "firmware is 1.2.4, not 1.2.3");
}

static void a_warning_fails_the_campaign_only_when_asked(void **state)
{
    for (int strict = 0; strict < 2; strict++) {
        struct sim *sim = nodes(state, 4);

        sim->settings.fail_on = strict ? SEVERITY_WARNING : SEVERITY_FAULT;
        for (size_t n = 0; n < 4; n++)
            set_text(&card(sim, n, 0)->firmware, n == 2 ? "1.0" : "1.1");
        assert_findings(sim, "warning mismatch n2 mlx5_0");
        assert_int_equal(sim->status, strict ? CAMPAIGN_FAIL : CAMPAIGN_PASS);
    }
}

static void a_rail_a_little_under_its_like_is_a_warning_and_its_partners_are_not(void **state)
{
    struct sim *sim = nodes(state, 8);

    sim->settings.min_ratio = 0.5;
    sim_break(sim, 2, 1, FAULT_SOMEWHAT_SLOW);
    assert_findings(sim, "warning slow n2 mlx5_1");
    assert_int_equal(sim->status, CAMPAIGN_PASS);
    assert_int_equal(sim->nodes[2].status, NODE_GOOD);
}

static void with_one_partner_both_ends_of_a_laggard_are_named(void **state)
{
    struct sim *sim = nodes(state, 8);

    sim->settings.min_ratio = 0.5;
    sim->settings.pairing = PAIRING_WITHIN;
    sim_break(sim, 3, 1, FAULT_SOMEWHAT_SLOW);
    assert_findings(sim, "warning slow n2+n3 mlx5_1");
}

static struct sim *with_shared_links(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 4, .rails = 3});

    for (size_t i = 0; i < 8; i++) {
        sim->nodes[i / 2].bottleneck = 3;
        sim_add_pcie_link(sim, i / 2, i % 2, "0000:10:00", 16, 16);
    }
    return sim;
}

static void cards_that_share_a_pcie_link_are_held_to_their_part_of_it(void **state)
{
    struct sim *sim = with_shared_links(state);

    assert_findings(sim, "");
    assert_told(sim, "line rate not proved on n[0-3]");
    sim = with_shared_links(state);
    sim_break(sim, 1, 2, FAULT_SLOW);
    assert_findings(sim, "fault slow n1 mlx5_2");
}

static void a_link_that_trained_down_or_a_given_floor_gets_no_allowance(void **state)
{
    struct sim *sim = with_shared_links(state);

    for (size_t i = 0; i < 8; i++)
        card(sim, i / 2, i % 2)->pcie_path->max_width = 32;
    assert_findings(sim,
                    "fault mismatch n0; fault mismatch n1; fault mismatch n2; fault mismatch n3");
    assert_told(sim, "has PCIe link 0000:10:00 at 16 GT/s x16, where both ends can do 16 GT/s x32");
    sim = with_shared_links(state);
    sim->settings.min_gbps = 150;
    sim_run(sim);
    assert_int_equal(sim->status, CAMPAIGN_FAIL);
}

static void a_share_of_the_rate_is_a_floor(void **state)
{
    struct sim *sim = nodes(state, 2);

    sim->settings.min_share = 1.02;
    sim_run(sim);
    assert_int_equal(sim->status, CAMPAIGN_FAIL);
    assert_told(sim, "under the floor of 202 Gb/s");
}

static void few_pairs_cross_and_they_leave_as_many_groups_as_can_be(void **state)
{
    struct sim *sim = fleet(
        state, (struct fleet_spec){.nodes = 32, .rails = 1, .group_size = 8, .groups_known = true});
    size_t crossing = 0;

    sim->settings.pairing = PAIRING_WITHIN;
    sim->settings.max_crossing = 2;
    assert_findings(sim, "");
    for (size_t i = 0; i < sim->pair_count; i++)
        crossing += sim->pairs[i].nodes[0] / 8 != sim->pairs[i].nodes[1] / 8;
    assert_int_equal(crossing, 2);
    assert_told(sim, "uplinks only sampled: pairs left 4 of 4 switch groups");
}

static void a_pass_says_what_it_did_not_prove(void **state)
{
    struct sim *sim = nodes(state, 4);
    struct node_facts *facts = &sim->nodes[0].report.facts;

    sim->settings.rails = 1;
    APPEND(facts->gpus, facts->gpu_count)->pci = xstrdup("0000:0f:00.0");
    assert_findings(sim, "");
    assert_told(sim, "tested 4 of 8 ports");
    assert_told(sim, "GPUDirect not tested");
    assert_told(sim, "uplinks only sampled");
    assert_told(sim, "--soak");
}

static void a_rail_that_the_options_do_without_is_not_owed(void **state)
{
    for (int excluded = 0; excluded < 2; excluded++) {
        struct sim *sim = nodes(state, 4);

        sim->settings.expect.rails = 2;
        card(sim, 1, 1)->ports[0].state = PORT_DOWN;
        if (excluded)
            strings_add(&sim->settings.excluded_hcas, "mlx5_1");
        else
            sim->settings.rails = 1;
        assert_findings(sim, excluded ? "" : "warning mismatch n1; warning port-down n1 mlx5_1");
        assert_int_equal(sim->status, CAMPAIGN_PASS);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SIM_TEST(a_node_is_judged_alone_and_most_partners_get_no_traffic),
        SIM_TEST(a_card_that_is_still_bad_is_convicted_by_partners),
        SIM_TEST(a_node_that_is_evenly_slow_is_found_against_its_partners),
        SIM_TEST(a_bad_partner_is_a_note_and_does_not_fail_the_node),
        SIM_TEST(one_partner_that_fails_with_it_leaves_the_node_in_doubt),
        SIM_TEST(without_a_partner_that_answers_nothing_passes),
        SIM_TEST(a_rail_that_both_nodes_lack_fails_only_against_an_expectation),
        SIM_TEST(a_rate_is_a_floor),
        SIM_TEST(what_is_expected_and_cannot_be_read_is_no_pass),
        SIM_TEST(a_version_is_matched_by_whole_parts),
        SIM_TEST(a_baseline_catches_what_is_wrong_on_both_nodes),
        SIM_TEST(a_warning_fails_the_campaign_only_when_asked),
        SIM_TEST(a_rail_a_little_under_its_like_is_a_warning_and_its_partners_are_not),
        SIM_TEST(with_one_partner_both_ends_of_a_laggard_are_named),
        SIM_TEST(cards_that_share_a_pcie_link_are_held_to_their_part_of_it),
        SIM_TEST(a_link_that_trained_down_or_a_given_floor_gets_no_allowance),
        SIM_TEST(a_share_of_the_rate_is_a_floor),
        SIM_TEST(few_pairs_cross_and_they_leave_as_many_groups_as_can_be),
        SIM_TEST(a_pass_says_what_it_did_not_prove),
        SIM_TEST(a_rail_that_the_options_do_without_is_not_owed),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
