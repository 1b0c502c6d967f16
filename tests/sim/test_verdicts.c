/* From a failed pair to a bad HCA. */
#include "tests/sim/expect.h"

static void dead_hca_is_blamed_and_its_partner_cleared(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 4, .rails = 2, .networks = true});

    sim_break(sim, 3, 1, FAULT_DEAD);
    assert_findings(sim, "fault no-traffic n3 mlx5_1");
    assert_nodes(sim, "good good good bad");
    assert_int_equal(sim->nodes[2].hcas[1].status, HCA_GOOD);
    assert_int_equal(sim->nodes[3].hcas[0].status, HCA_GOOD);
    assert_int_equal(sim->nodes[3].hcas[1].status, HCA_BAD);
    assert_told(sim, "failed with n2, n0, n1");
    assert_told(sim, "each passed with others");
    assert_told(sim, "PCI 0000:1a:00.0");
    assert_joined(&sim->pairs[sim->pair_count - 1].attempts, "mlx5_0 -mlx5_1");
}

static void the_worked_example_of_the_manual_holds(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 1024, .rails = 8});

    sim_break(sim, 6, 3, FAULT_DEAD);
    assert_findings(sim, "fault no-traffic n6 mlx5_3");
    assert_told(sim, "the odds against chance are 10^9 to 1");
}

static void a_fault_in_one_direction_says_which(void **state)
{
    for (size_t node = 0; node < 4; node++) {
        struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 6, .rails = 2});

        sim_break(sim, node, 0, FAULT_CANNOT_SEND);
        sim_break(sim, 5, 1, FAULT_RECEIVES_SLOWLY);
        sim_run(sim);
        assert_int_equal(sim->finding_count, 2);
        assert_told(sim, "only when it sends");
        assert_told(sim, "only when it receives");
    }
}

static void a_slow_card_is_slow_alone_and_its_facts_give_the_cause(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 6, .rails = 4});

    sim_break(sim, 2, 3, FAULT_SLOW);
    card(sim, 2, 3)->pcie_width = 8;
    sim_add_pcie_link(sim, 2, 3, "0000:3a:00", 8, 16);
    set_text(&card(sim, 2, 3)->pcie_path->bridge, NULL); /* as in a guest */
    assert_findings(sim, "fault mismatch n2 mlx5_3; fault slow n2 mlx5_3");
    assert_told(sim, "with no other rail loaded it gave 9");
    assert_told(sim, "likely cause: its PCIe link is x8 of x16");
}

static void slow_under_load_and_fast_alone_is_the_host(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 6, .rails = 4});

    sim->nodes[1].bottleneck = 0xc;
    assert_findings(sim, "fault slow n1");
    assert_told(sim, "is slow on mlx5_[2-3] with all rails loaded, and fast on each alone");
    assert_int_not_equal(sim->nodes[1].hcas[2].status, HCA_BAD);
}

static void a_partner_that_lightens_the_load_does_not_clear_a_bottleneck(void **state)
{
    for (size_t other = 1; other < 6; other++) {
        struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 6, .rails = 2});

        sim->nodes[0].bottleneck = 0x3;
        sim_break(sim, other, 0, FAULT_DEAD);
        sim_run(sim);
        assert_int_equal(sim_score(sim).missed, 0);
        assert_int_equal(sim->finding_count, 2);
    }
}

static void an_evenly_slow_pair_is_caught_by_the_median(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 4, .rails = 4});

    sim_break_node(sim, 0, FAULT_SOMEWHAT_SLOW);
    assert_findings(sim, "fault slow n0");
    assert_round(sim, 1, "n0+n1 fail; n2+n3 pass");
    assert_told(sim, "of the fleet's median");
}

static void a_node_whose_rails_all_fail_is_one_finding(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 5, .rails = 8, .networks = true});

    sim_break_node(sim, 4, FAULT_DEAD);
    assert_findings(sim, "fault no-traffic n4");
    sim = fleet(state, (struct fleet_spec){.nodes = 2, .rails = 8});
    sim_break_node(sim, 1, FAULT_DEAD);
    assert_findings(sim, "fault ambiguous n0+n1");
}

static void a_later_pass_never_clears_wrong_bytes(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 6, .rails = 2});

    sim_break(sim, 2, 0, FAULT_CORRUPT_ONCE);
    assert_findings(sim, "fault ambiguous n2+n3 mlx5_0");
    assert_told(sim, "wrong bytes");
}

static void two_that_fail_only_with_each_other_are_a_path(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 6, .rails = 2});

    sim_break_path(sim, 2, 3, 1);
    assert_findings(sim, "fault path n2+n3 mlx5_1");
    assert_nodes(sim, "good good suspect suspect good good");
}

static void a_flaky_card_never_brings_blame_on_another(void **state)
{
    size_t noticed = 0;

    for (uint64_t seed = 0; seed < 200; seed++) {
        struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 8, .rails = 2, .seed = seed});

        sim_break(sim, 3, 1, FAULT_FLAKY);
        sim_run(sim);
        assert_int_equal(sim_score(sim).blamed + sim_score(sim).false_faults, 0);
        assert_int_equal(sim->nodes[3].status >= NODE_SUSPECT, sim->nodes[3].hcas[1].failures > 0);
        noticed += sim->finding_count && sim->findings[0].kind == FINDING_NO_TRAFFIC;
    }
    assert_true(noticed > 50);
}

static void a_slow_tcp_node_is_told_from_its_partner(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 4, .rails = 2, .networks = true});

    sim->nodes[1].tcp_slow = true;
    assert_findings(sim, "fault slow n1");
    assert_told(sim, "is slow in iperf3 on the primary IPv4 network");
    assert_told(sim, "under the floor of 28 Gb/s");
    assert_int_equal(sim->nodes[1].hcas[0].status, HCA_GOOD);
}

static void a_node_that_is_lost_convicts_nobody(void **state)
{
    for (int job = 1;; job++) {
        struct sim *sim =
            fleet(state, (struct fleet_spec){.nodes = 6, .rails = 2, .networks = true});

        sim->nodes[2].lost_in_job = job;
        sim_run(sim);
        if (!sim->nodes[2].lost) {
            assert_true(job > 4);
            return;
        }
        assert_owned_text(sim_findings(sim), "warning unreachable n2");
        assert_told(sim, "log: its last words");
        assert_nodes(sim, "good good unreachable good good good");
        assert_int_equal(sim->status, CAMPAIGN_INCOMPLETE);
    }
}

static void losing_any_node_at_any_time_blames_no_good_one(void **state)
{
    for (size_t turn = 0; turn < 50; turn++) {
        struct sim *sim =
            fleet(state, (struct fleet_spec){.nodes = 5, .rails = 2, .networks = true});

        sim_break(sim, 0, 1, FAULT_DEAD);
        sim->nodes[turn % 5].lost_in_job = (int)turn / 5 + 1;
        sim_run(sim);
        assert_int_equal(sim_score(sim).blamed + sim_score(sim).false_faults, 0);
        assert_int_not_equal(sim->nodes[0].status, NODE_GOOD);
        assert_int_not_equal(sim->status, CAMPAIGN_PASS);
    }
}

static void a_campaign_stopped_at_any_time_is_incomplete_and_blames_no_good_one(void **state)
{
    for (int64_t at_ms = 1;; at_ms += 1000) {
        struct sim *sim =
            fleet(state, (struct fleet_spec){.nodes = 5, .rails = 2, .networks = true});

        sim_break(sim, 0, 1, FAULT_SLOW);
        sim->stop_at_ms = at_ms;
        sim_run(sim);
        assert_int_equal(sim_score(sim).blamed + sim_score(sim).false_faults, 0);
        assert_int_not_equal(sim->nodes[0].status, NODE_GOOD);
        if (sim->status == CAMPAIGN_FAIL) {
            assert_true(at_ms > 60000);
            return;
        }
        assert_int_equal(sim->status, CAMPAIGN_INCOMPLETE);
    }
}

static void pairs_that_run_out_of_time_cost_only_their_own_result(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 4, .rails = 2});

    sim->nodes[0].hangs_from_job = 1;
    assert_findings(sim, "warning unreachable n0");
    assert_told(sim, "did not finish: out of time");
    assert_nodes(sim, "unreachable good good good");
    assert_int_equal(sim->status, CAMPAIGN_INCOMPLETE);
}

static void a_crossing_that_does_not_finish_is_no_pass(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 4, .rails = 2});

    sim->nodes[0].hangs_from_job = 2;
    assert_findings(sim, "");
    assert_int_equal(sim->status, CAMPAIGN_INCOMPLETE);
}

static void wrong_bytes_count_even_if_their_job_then_breaks(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 6, .rails = 2});

    sim_break(sim, 0, 1, FAULT_CORRUPT_ONCE);
    sim->nodes[0].hangs_from_job = sim->nodes[0].hangs_until_job = 1;
    assert_findings(sim, "fault ambiguous n0+n1 mlx5_1");
}

static void an_evenly_slow_node_is_found_in_any_place_among_three(void **state)
{
    for (size_t node = 0; node < 3; node++) {
        struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 3, .rails = 4});

        sim_break_node(sim, node, FAULT_SOMEWHAT_SLOW);
        sim_run(sim);
        assert_int_equal(sim->finding_count, 1);
        assert_int_equal(sim->nodes[node].status, NODE_BAD);
    }
}

static void a_node_that_comes_and_goes_is_seldom_taken_for_a_path(void **state)
{
    size_t paths = 0;

    for (uint64_t seed = 0; seed < 30; seed++) {
        struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 16, .rails = 8, .seed = seed});

        sim_break_node(sim, 3, FAULT_FLAKY);
        sim_run(sim);
        assert_int_equal(sim_score(sim).blamed, 0);
        for (size_t i = 0; i < sim->finding_count; i++)
            paths += sim->findings[i].kind == FINDING_PATH;
    }
    assert_in_range(paths, 0, 1);
}

static void every_placement_in_a_small_fleet_is_judged_rightly(void **state)
{
    (void)state;
    for (size_t nodes = 2; nodes <= 6; nodes++) {
        size_t tried = 0, ambiguous = 0;

        assert_int_equal(sim_try_all_placements(nodes, &tried, &ambiguous), 0);
        assert_int_equal(ambiguous > 0, nodes < 4);
    }
}

static void mixed_faults_are_all_found_with_and_without_noise(void **state)
{
    for (uint64_t seed = 0; seed < 8; seed++) {
        struct sim *sim =
            fleet(state, (struct fleet_spec){seed / 2 % 2 ? 256 : 512, 8, 32, seed % 2, true,
                                             seed / 2 % 2 ? 0.01 : 0, seed});
        struct sim_score score;

        sim_plant(sim, seed < 4 ? 0.03 : 0.2);
        sim_run(sim);
        score = sim_score(sim);
        assert_true(score.planted >= 8);
        assert_int_equal(score.missed + score.blamed + score.ambiguous + score.unsettled, 0);
        /* Noise that kills one connection in twenty is one fault of the fabric. */
        assert_int_equal(score.false_faults, sim->spec.noise > 0);
        assert_true(sim->spec.noise > 0 || score.most_rounds <= 4);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SIM_TEST(dead_hca_is_blamed_and_its_partner_cleared),
        SIM_TEST(the_worked_example_of_the_manual_holds),
        SIM_TEST(a_fault_in_one_direction_says_which),
        SIM_TEST(a_slow_card_is_slow_alone_and_its_facts_give_the_cause),
        SIM_TEST(slow_under_load_and_fast_alone_is_the_host),
        SIM_TEST(a_partner_that_lightens_the_load_does_not_clear_a_bottleneck),
        SIM_TEST(an_evenly_slow_pair_is_caught_by_the_median),
        SIM_TEST(a_node_whose_rails_all_fail_is_one_finding),
        SIM_TEST(a_later_pass_never_clears_wrong_bytes),
        SIM_TEST(two_that_fail_only_with_each_other_are_a_path),
        SIM_TEST(a_flaky_card_never_brings_blame_on_another),
        SIM_TEST(a_slow_tcp_node_is_told_from_its_partner),
        SIM_TEST(a_node_that_is_lost_convicts_nobody),
        SIM_TEST(losing_any_node_at_any_time_blames_no_good_one),
        SIM_TEST(a_campaign_stopped_at_any_time_is_incomplete_and_blames_no_good_one),
        SIM_TEST(pairs_that_run_out_of_time_cost_only_their_own_result),
        SIM_TEST(a_crossing_that_does_not_finish_is_no_pass),
        SIM_TEST(wrong_bytes_count_even_if_their_job_then_breaks),
        SIM_TEST(an_evenly_slow_node_is_found_in_any_place_among_three),
        SIM_TEST(a_node_that_comes_and_goes_is_seldom_taken_for_a_path),
        SIM_TEST(every_placement_in_a_small_fleet_is_judged_rightly),
        SIM_TEST(mixed_faults_are_all_found_with_and_without_noise),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
