/* A cluster that others use: busy nodes, --passive, --soak, --deadline and congestion. */
#include "tests/sim/expect.h"

enum {
    MINUTE_MS = 60000,
    SOAK_MS = 10 * MINUTE_MS,
    FOR_EVER = 1000, /* jobs */
};

static struct sim *four_nodes(void **state)
{
    return fleet(state, (struct fleet_spec){.nodes = 4, .rails = 2, .counts_waits = true});
}

static void a_busy_node_gets_no_traffic_and_the_others_are_tested(void **state)
{
    struct sim *sim = four_nodes(state);

    sim_occupy(sim, 1);
    assert_findings(sim, "warning busy n1");
    assert_told(sim, "train (pid 7) has 8 queue pairs");
    assert_nodes(sim, "good untested good good");
    assert_int_equal(sim->nodes[1].jobs, 0);
    assert_int_equal(sim->status, CAMPAIGN_INCOMPLETE);
}

static void force_loads_a_busy_node(void **state)
{
    struct sim *sim = four_nodes(state);

    sim_occupy(sim, 1);
    sim->settings.force = true;
    assert_findings(sim, "");
    assert_told(sim, "--force: n1 had other work");
    assert_nodes(sim, "good good good good");
}

static void a_job_that_starts_later_is_noticed_before_the_next_pair(void **state)
{
    struct sim *sim = four_nodes(state);

    sim->nodes[1].busy_from_job = 2;
    assert_findings(sim, "warning busy n1");
    assert_int_equal(sim->nodes[1].loads, 1);
    assert_round(sim, 2, "n0+n2 pass; n1+n3 unfinished");
    assert_nodes(sim, "good untested good good");
}

static void what_a_starting_job_has_slowed_is_held_against_nobody(void **state)
{
    struct sim *sim = four_nodes(state);

    sim->nodes[1].busy_from_job = 2;
    sim->nodes[1].hcas[0].job_gbps = 100;
    assert_findings(sim, "warning busy n1");
    assert_round(sim, 1, "n0+n1 fail; n2+n3 pass");
    assert_nodes(sim, "good untested good good");
}

static void what_a_look_cannot_see_is_said(void **state)
{
    struct sim *sim = four_nodes(state);

    strings_add(&sim->nodes[2].report.usage.blind, "only root sees them");
    assert_findings(sim, "");
    assert_told(sim, "a job may have gone unseen on some nodes: only root sees them");
}

static void a_forced_node_s_own_job_convicts_no_card(void **state)
{
    struct sim *sim = four_nodes(state);

    sim_occupy(sim, 1);
    sim->nodes[1].hcas[0].job_gbps = 100;
    sim->settings.force = true;
    assert_findings(sim, "warning ambiguous n0+n1 mlx5_0");
    assert_told(sim, "this convicts no card");
    assert_true(sim->nodes[1].hcas[0].congested > 0 && sim->nodes[1].hcas[1].congested == 0);
    assert_int_equal(sim->status, CAMPAIGN_INCOMPLETE);
}

static void bytes_in_surplus_on_an_idle_node_are_no_excuse(void **state)
{
    struct sim *sim = four_nodes(state);

    sim->nodes[1].hcas[0].job_gbps = 100;
    assert_findings(sim, "fault slow n1 mlx5_0");
}

static void lasting_congestion_convicts_no_card(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 16, .rails = 2});

    sim->nodes[5].hcas[1].crowded_jobs = FOR_EVER;
    assert_findings(sim, "warning ambiguous n4+n5 mlx5_1");
    assert_told(sim, "low under congestion, which convicts no card");
    assert_int_equal(sim->status, CAMPAIGN_INCOMPLETE);
}

static void passing_congestion_is_only_noted(void **state)
{
    struct sim *sim = four_nodes(state);

    sim->nodes[2].hcas[1].crowded_jobs = 1;
    assert_findings(sim, "");
    assert_told(sim, "figures of n[2-3] were low under congestion");
    assert_nodes(sim, "good good good good");
}

static void a_card_that_makes_its_senders_wait_is_still_convicted(void **state)
{
    static const enum fault faults[] = {FAULT_RECEIVES_SLOWLY, FAULT_SLOW, FAULT_SOMEWHAT_SLOW};

    for (size_t nodes = 3; nodes <= 9; nodes++) {
        for (size_t i = 0; i < COUNT_OF(faults); i++) {
            struct sim *sim =
                fleet(state, (struct fleet_spec){nodes, 2, .seed = nodes, .counts_waits = true});

            sim_break(sim, 1, 0, faults[i]);
            assert_findings(sim, "fault slow n1 mlx5_0");
            assert_true(sim->nodes[1].hcas[0].congested > 0);
        }
    }
}

static struct sim *under_a_job(void **state, size_t rails)
{
    struct sim *sim =
        fleet(state, (struct fleet_spec){.nodes = 4, .rails = rails, .networks = true});

    sim->settings.passive = true;
    for (size_t n = 0; n < 3; n++) { /* The last is idle. */
        sim_occupy(sim, n);
        for (size_t rail = 0; rail < rails; rail++)
            sim->nodes[n].hcas[rail].job_gbps = 150;
    }
    return sim;
}

static void passive_sends_nothing_and_calls_nothing_good(void **state)
{
    struct sim *sim = under_a_job(state, 4);

    assert_findings(sim, "");
    assert_told(sim, "no traffic was sent");
    assert_told(sim, "16 ports carried 0 to 150 Gb/s, median 150, over 10 s");
    assert_nodes(sim, "untested untested untested untested");
    assert_int_equal(sim->nodes[0].hcas[0].status, HCA_UNTESTED);
    assert_int_equal(sim->pair_count + (size_t)sim->nodes[0].loads, 0);
    assert_int_equal(sim->status, CAMPAIGN_PASS);
}

static void passive_points_out_a_port_that_carries_little(void **state)
{
    for (size_t rails = 1; rails <= 4; rails++) {
        struct sim *sim = under_a_job(state, rails);

        sim->nodes[1].hcas[0].job_gbps = 40;
        sim->nodes[1].hcas[0].xmit_waits = 9000000000;
        assert_findings(sim, "warning slow n1 mlx5_0");
        assert_told(sim, "40 Gb/s on n1, where similar ports carry 150");
        assert_told(sim, "mlx5_0 is at work on 3 nodes: median 150 Gb/s, least 40 on n1");
        assert_told(sim, "port_xmit_wait rose by 9000000000");
        assert_told(sim, "1 port met congestion in the fabric: among mlx5_0 of n1");
    }
}

static void passive_tells_a_low_rail_from_an_unused_one(void **state)
{
    struct sim *sim = under_a_job(state, 4);

    for (size_t n = 0; n < 3; n++) {
        sim->nodes[n].hcas[1].job_gbps = 40;
        sim->nodes[n].hcas[3].job_gbps = 0;
    }
    assert_findings(sim, "warning slow mlx5_1");
    assert_told(sim, "on all 3 nodes that are at work");
    assert_told(sim, "the job leaves mlx5_3 idle on every node");
}

static void passive_fails_for_a_lost_link_and_is_incomplete_for_a_lost_node(void **state)
{
    struct sim *sim = under_a_job(state, 2);

    sim->nodes[2].hcas[1].link_downs = 1;
    assert_findings(sim, "fault errors n2 mlx5_1");
    assert_int_equal(sim->status, CAMPAIGN_FAIL);

    sim = under_a_job(state, 2);
    sim->nodes[2].lost_in_job = 1;
    assert_findings(sim, "warning unreachable n2");
    assert_int_equal(sim->status, CAMPAIGN_INCOMPLETE);
}

static struct sim *soaked(void **state, size_t nodes)
{
    struct sim *sim =
        fleet(state, (struct fleet_spec){.nodes = nodes, .rails = 2, .networks = true});

    sim->settings.soak_ms = SOAK_MS;
    sim->settings.timeout_ms = 2 * MINUTE_MS;
    return sim;
}

static void every_node_is_soaked_once(void **state)
{
    struct sim *sim = soaked(state, 4);

    assert_findings(sim, "");
    assert_in_range(sim->now_ms, SOAK_MS, SOAK_MS + MINUTE_MS);

    sim = soaked(state, 5);
    assert_findings(sim, "");
    for (size_t n = 0; n < 5; n++)
        assert_true(sim->nodes[n].soaked_ms >= SOAK_MS);
    assert_int_equal(sim->status, CAMPAIGN_PASS);
}

static void a_short_cut_is_found_wherever_it_falls_in_a_soak(void **state)
{
    for (int64_t at_ms = 1000; at_ms < SOAK_MS; at_ms += 37000) {
        struct sim *sim = soaked(state, 4);

        sim->nodes[3].hcas[1] = (struct sim_hca){.cut_at_ms = at_ms, .cut_ms = 2000};
        assert_findings(sim, "warning flaky n2+n3 mlx5_1");
        assert_told(sim, "moved nothing for 2 s during the soak");
        assert_nodes(sim, "good good suspect suspect");
    }
}

static void a_cut_that_drops_the_link_names_its_end_alone(void **state)
{
    struct sim *sim = soaked(state, 4);

    sim->nodes[3].hcas[1] =
        (struct sim_hca){.cut_at_ms = SOAK_MS / 2, .cut_ms = 2000, .cut_drops_link = true};
    assert_findings(sim, "fault errors n3 mlx5_1");
    assert_nodes(sim, "good good good bad");
}

static void a_flap_between_two_transfers_is_counted(void **state)
{
    struct sim *sim = soaked(state, 4);

    /* While iperf3 runs. */
    sim->nodes[0].hcas[0] = (struct sim_hca){.cut_at_ms = SOAK_MS + 15000, .cut_drops_link = true};
    assert_findings(sim, "fault errors n0 mlx5_0");
    assert_round(sim, 1, "n0+n1 pass; n2+n3 pass");
}

static void a_card_that_fails_when_hot_is_convicted(void **state)
{
    struct sim *sim = soaked(state, 4);

    sim->nodes[2].hcas[0].hot_after_ms = SOAK_MS / 2;
    assert_findings(sim, "fault slow n2 mlx5_0");
    assert_nodes(sim, "good good bad good");
}

static void the_partner_of_a_dead_card_is_soaked_with_another(void **state)
{
    struct sim *sim = soaked(state, 4);

    sim_break(sim, 0, 1, FAULT_DEAD);
    assert_findings(sim, "fault no-traffic n0 mlx5_1");
    assert_nodes(sim, "bad good good good");
    assert_true(sim->nodes[1].soaked_ms >= 2 * (int64_t)SOAK_MS);
}

static void a_job_that_starts_during_a_soak_ends_it(void **state)
{
    struct sim *sim = soaked(state, 4);

    sim->nodes[1].busy_from_job = 3;
    assert_findings(sim, "warning busy n1");
    assert_int_equal(sim->nodes[1].loads, 2);
    assert_nodes(sim, "good untested good good");
}

static void what_a_starting_job_has_slowed_in_a_soak_is_held_against_nobody(void **state)
{
    struct sim *sim = soaked(state, 4);

    sim->nodes[1].busy_from_job = 2;
    sim->nodes[1].hcas[0].job_gbps = 100;
    assert_findings(sim, "warning busy n1");
    assert_nodes(sim, "good untested good good");
}

static void stop_at_deadline(struct sim *sim, int64_t at_ms)
{
    sim->stop_at_ms = at_ms;
    sim->stop_is_deadline = true;
}

static void half_a_soak_is_no_pass(void **state)
{
    struct sim *sim = soaked(state, 2);

    stop_at_deadline(sim, SOAK_MS / 2);
    assert_findings(sim, "");
    assert_nodes(sim, "untested untested");
    assert_int_equal(sim->status, CAMPAIGN_INCOMPLETE);
}

static void a_stop_keeps_what_running_jobs_have_measured(void **state)
{
    struct sim *sim = four_nodes(state);

    stop_at_deadline(sim, 5000);
    assert_findings(sim, "");
    assert_int_equal(sim->nodes[0].hcas[0].passes, 5);
    assert_nodes(sim, "untested untested untested untested");
}

static void at_the_deadline_a_conviction_fails_the_campaign_and_one_failure_does_not(void **state)
{
    bool seen[CAMPAIGN_FAIL + 1] = {false};

    for (int64_t at_ms = 15000; at_ms < 3 * (int64_t)MINUTE_MS; at_ms += 5000) {
        struct sim *sim = four_nodes(state);

        sim_break(sim, 2, 1, FAULT_DEAD);
        stop_at_deadline(sim, at_ms);
        sim_run(sim);
        seen[sim->status] = true;
        if (sim->nodes[2].status == NODE_BAD)
            assert_int_equal(sim->status, CAMPAIGN_FAIL);
        if (sim->nodes[2].hcas[1].failures == 1)
            assert_int_equal(sim->status, CAMPAIGN_INCOMPLETE);
        assert_true(sim->nodes[2].status >= NODE_SUSPECT);
    }
    assert_true(seen[CAMPAIGN_INCOMPLETE] && seen[CAMPAIGN_FAIL] && !seen[CAMPAIGN_PASS]);
}

static void a_rail_that_sags_late_in_a_soak_is_a_warning_though_it_recovers(void **state)
{
    struct sim *sim = soaked(state, 8);

    sim->settings.min_ratio = 0.3;
    sim->settings.min_gbps = 0;
    sim->nodes[2].hcas[0].warm_after_ms = SOAK_MS / 2;
    assert_findings(sim, "warning slow n2+n3 mlx5_0");
    assert_told(sim, "in a soak's worst interval");
}

static void a_soak_that_the_median_takes_back_is_owed_again(void **state)
{
    struct sim *sim = soaked(state, 8);

    sim->settings.min_gbps = 0;
    sim_break(sim, 2, 0, FAULT_SOMEWHAT_SLOW);
    assert_findings(sim, "fault slow n2 mlx5_0");
    assert_true(sim->nodes[3].soaked_ms >= 2 * (int64_t)SOAK_MS);
}

static void a_card_is_not_good_after_half_a_soak(void **state)
{
    struct sim *sim = soaked(state, 4);

    sim->stop_at_ms = SOAK_MS / 2;
    sim_run(sim);
    assert_int_equal(sim->nodes[0].hcas[0].status, HCA_UNTESTED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SIM_TEST(a_busy_node_gets_no_traffic_and_the_others_are_tested),
        SIM_TEST(force_loads_a_busy_node),
        SIM_TEST(a_job_that_starts_later_is_noticed_before_the_next_pair),
        SIM_TEST(what_a_starting_job_has_slowed_is_held_against_nobody),
        SIM_TEST(what_a_look_cannot_see_is_said),
        SIM_TEST(a_forced_node_s_own_job_convicts_no_card),
        SIM_TEST(bytes_in_surplus_on_an_idle_node_are_no_excuse),
        SIM_TEST(lasting_congestion_convicts_no_card),
        SIM_TEST(passing_congestion_is_only_noted),
        SIM_TEST(a_card_that_makes_its_senders_wait_is_still_convicted),
        SIM_TEST(passive_sends_nothing_and_calls_nothing_good),
        SIM_TEST(passive_points_out_a_port_that_carries_little),
        SIM_TEST(passive_tells_a_low_rail_from_an_unused_one),
        SIM_TEST(passive_fails_for_a_lost_link_and_is_incomplete_for_a_lost_node),
        SIM_TEST(every_node_is_soaked_once),
        SIM_TEST(a_short_cut_is_found_wherever_it_falls_in_a_soak),
        SIM_TEST(a_cut_that_drops_the_link_names_its_end_alone),
        SIM_TEST(a_flap_between_two_transfers_is_counted),
        SIM_TEST(a_card_that_fails_when_hot_is_convicted),
        SIM_TEST(the_partner_of_a_dead_card_is_soaked_with_another),
        SIM_TEST(a_job_that_starts_during_a_soak_ends_it),
        SIM_TEST(what_a_starting_job_has_slowed_in_a_soak_is_held_against_nobody),
        SIM_TEST(half_a_soak_is_no_pass),
        SIM_TEST(a_stop_keeps_what_running_jobs_have_measured),
        SIM_TEST(at_the_deadline_a_conviction_fails_the_campaign_and_one_failure_does_not),
        SIM_TEST(a_rail_that_sags_late_in_a_soak_is_a_warning_though_it_recovers),
        SIM_TEST(a_soak_that_the_median_takes_back_is_owed_again),
        SIM_TEST(a_card_is_not_good_after_half_a_soak),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
