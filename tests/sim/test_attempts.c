/* Rail selection, exclusion and gates within one pair. */
#include <math.h>

#include "tests/sim/expect.h"

static void all_common_rails_run_at_once_in_natural_order(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 2, .rails = 11});

    assert_findings(sim, "");
    assert_int_equal(sim->status, CAMPAIGN_PASS);
    assert_int_equal(sim->pair_count, 1);
    assert_joined(&sim->pairs[0].attempts,
                  "mlx5_0,mlx5_1,mlx5_2,mlx5_3,mlx5_4,mlx5_5,mlx5_6,mlx5_7,mlx5_8,mlx5_9,mlx5_10");
}

static void exclusions_add_up_and_the_selection_is_rebuilt(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 2, .rails = 5});

    sim->settings.rails = 2;
    sim_break(sim, 0, 1, FAULT_DEAD);
    sim_break(sim, 1, 2, FAULT_SLOW);
    assert_findings(sim, "warning ambiguous n0+n1 mlx5_1; warning ambiguous n0+n1 mlx5_2");
    assert_joined(&sim->pairs[0].attempts,
                  "mlx5_0,mlx5_1; mlx5_0,mlx5_2 -mlx5_1; mlx5_0,mlx5_3 -mlx5_1,mlx5_2");
    assert_joined(&sim->exclusions, "n0 mlx5_1; n1 mlx5_1; n0 mlx5_2; n1 mlx5_2");
    assert_round(sim, 1, "n0+n1 degraded");
    assert_int_equal(sim->status, CAMPAIGN_PASS);
    assert_int_equal(sim->nodes[0].hcas[4].status, HCA_UNUSED);
}

static void select_last_takes_rails_from_the_end(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 2, .rails = 11});

    sim->settings.rails = 2;
    sim->settings.select = SELECT_LAST;
    sim_break(sim, 0, 10, FAULT_DEAD);
    sim_run(sim);
    assert_joined(&sim->pairs[0].attempts, "mlx5_9,mlx5_10; mlx5_8,mlx5_9 -mlx5_10");
}

static void attempts_stop_early_when_too_few_rails_remain(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 2, .rails = 3});

    sim->settings.rails = 2;
    sim_break(sim, 0, 0, FAULT_DEAD);
    sim_break(sim, 0, 1, FAULT_DEAD);
    assert_findings(sim, "fault ambiguous n0+n1 mlx5_0; fault ambiguous n0+n1 mlx5_1");
    assert_joined(&sim->pairs[0].attempts, "mlx5_0,mlx5_1");
    assert_round(sim, 1, "n0+n1 fail");
}

static void without_rails_one_failure_ends_the_pair(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 2, .rails = 3});

    sim_break(sim, 1, 1, FAULT_DEAD);
    assert_findings(sim, "fault ambiguous n0+n1 mlx5_1");
    assert_joined(&sim->pairs[0].attempts, "mlx5_0,mlx5_1,mlx5_2");
    assert_round(sim, 1, "n0+n1 fail");
    assert_nodes(sim, "suspect suspect");
    assert_int_equal(sim->nodes[0].hcas[0].status, HCA_GOOD);
    assert_int_equal(sim->nodes[0].hcas[1].status, HCA_SUSPECT);
}

static void attempts_are_limited(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 4, .rails = 4});

    sim->settings.rails = 1;
    sim->settings.attempts = 2;
    sim_break(sim, 0, 0, FAULT_DEAD);
    sim_break(sim, 0, 1, FAULT_DEAD);
    sim_run(sim);
    assert_joined(&sim->pairs[0].attempts, "mlx5_0; mlx5_1 -mlx5_0");
    assert_round(sim, 1, "n0+n1 fail; n2+n3 pass");
}

static void one_attempt_still_finds_the_card(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 4, .rails = 2});

    sim->settings.attempts = 1;
    sim_break(sim, 2, 1, FAULT_DEAD);
    assert_findings(sim, "fault no-traffic n2 mlx5_1");
}

static void a_bad_hca_that_spares_make_up_for_is_a_warning(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 4, .rails = 3, .networks = true});

    sim->settings.rails = 2;
    sim_break(sim, 1, 1, FAULT_DEAD);
    assert_findings(sim, "warning no-traffic n1 mlx5_1");
    assert_int_equal(sim->status, CAMPAIGN_PASS);
    assert_int_equal(sim->nodes[1].hcas[1].status, HCA_BAD);
    for (size_t i = 0; i < sim->pair_count; i++)
        assert_true(sim->pairs[i].status == PAIR_PASS || sim->pairs[i].status == PAIR_DEGRADED);
}

static void a_failed_rail_is_not_its_own_spare(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 8, .rails = 2});

    sim->settings.rails = 2;
    sim_break(sim, 3, 0, FAULT_CORRUPT_ONCE);
    sim_break_path(sim, 0, 1, 1);
    assert_findings(sim, "fault ambiguous n2+n3 mlx5_0; fault path n0+n1 mlx5_1");
}

static void a_lower_link_gives_way_to_a_spare(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 4, .rails = 3});

    sim->settings.rails = 2;
    card(sim, 0, 0)->ports[0].gbps = 100;
    assert_findings(sim, "warning mismatch n0 mlx5_0");
    assert_joined(&sim->pairs[0].attempts, "mlx5_1,mlx5_2");
    assert_int_equal(sim->status, CAMPAIGN_PASS);
}

static void a_name_in_hca_follows_its_rail_through_a_renumbering(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 6, .rails = 4});

    strings_add(&sim->settings.hcas, "mlx5_1");
    strings_add(&sim->settings.hcas, "mlx5_2");
    sim_break(sim, 2, 1, FAULT_ABSENT);
    assert_findings(sim, "fault missing n2 mlx5_1");
    assert_int_equal(sim->nodes[2].hcas[2].status, HCA_GOOD);
    assert_int_equal(sim->nodes[2].hcas[3].status, HCA_UNUSED);
}

static void an_hca_that_is_asked_for_and_has_no_counterpart_is_no_pass(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 4, .rails = 2});

    strings_add(&sim->settings.hcas, "mlx5_0");
    strings_add(&sim->settings.hcas, "mlx5_1");
    sim->settings.gid_index = 0;
    card(sim, 2, 1)->ports[0].link_layer = LINK_ETHERNET;
    sim_run(sim);
    assert_nodes(sim, "good good untested good");
}

static void more_rails_than_a_node_has_is_a_fault(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 2, .rails = 2});

    sim->settings.rails = 3;
    assert_findings(sim, "fault missing n0; fault missing n1");
    assert_round(sim, 1, "n0+n1 fail");
}

static void hca_and_exclude_hca_narrow_the_rails(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 2, .rails = 11});

    strings_add(&sim->settings.hcas, "mlx5_1");
    strings_add(&sim->settings.hcas, "mlx5_2:1");
    strings_add(&sim->settings.hcas, "mlx5_3");
    strings_add(&sim->settings.excluded_hcas, "mlx5_3");
    sim_break(sim, 0, 10, FAULT_DEAD);
    sim_break(sim, 0, 3, FAULT_DEAD);
    assert_findings(sim, "");
    assert_joined(&sim->pairs[0].attempts, "mlx5_1,mlx5_2");
    assert_int_equal(sim->status, CAMPAIGN_PASS);
    assert_int_equal(sim->nodes[0].hcas[3].status, HCA_EXCLUDED);
    assert_int_equal(sim->nodes[0].hcas[10].status, HCA_UNUSED);
}

static void a_mistyped_hca_never_passes(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 2, .rails = 2});

    strings_add(&sim->settings.hcas, "mlx5_0");
    strings_add(&sim->settings.hcas, "mlx5_l");
    strings_add(&sim->settings.excluded_hcas, "mlx4_0");
    assert_findings(sim, "fault missing n0 mlx5_l; fault missing n1 mlx5_l");
    assert_told(sim, "--exclude-hca names mlx4_0, which no node has");
}

static void the_floor_is_60_percent_of_the_rate_unless_given(void **state)
{
    static const struct {
        enum fault fault;
        double min_gbps;
        enum campaign_status status;
    } cases[] = {
        {FAULT_SLOW, NAN, CAMPAIGN_FAIL},          /* 98 of 200 */
        {FAULT_SOMEWHAT_SLOW, NAN, CAMPAIGN_PASS}, /* 133 */
        {FAULT_SLOW, 90, CAMPAIGN_PASS},           {FAULT_SLOW, 0, CAMPAIGN_PASS},
        {FAULT_NONE, 199, CAMPAIGN_FAIL},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 2, .rails = 2});

        sim->settings.min_gbps = cases[i].min_gbps;
        sim->settings.min_ratio = 0;
        sim_break(sim, 0, 0, cases[i].fault);
        sim_run(sim);
        assert_int_equal(sim->status, cases[i].status);
    }
}

static void the_ratio_holds_a_rail_against_like_rails_only(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 2, .rails = 2});

    sim_break(sim, 0, 0, FAULT_SOMEWHAT_SLOW);
    assert_findings(sim, "fault ambiguous n0+n1 mlx5_0");
    assert_told(sim, "under 0.75 of the pair's best similar rail");

    sim = fleet(state, (struct fleet_spec){.nodes = 2, .rails = 2});
    sim_break(sim, 0, 0, FAULT_SLOW);
    card(sim, 0, 0)->ports[0].gbps = card(sim, 1, 0)->ports[0].gbps = 100;
    assert_findings(sim, "");
}

static void latency_has_a_limit_when_one_is_given(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 4, .rails = 1});

    sim->settings.max_latency_us = 3;
    assert_findings(sim, "");
    sim = fleet(state, (struct fleet_spec){.nodes = 4, .rails = 1});
    sim->settings.max_latency_us = 2;
    assert_findings(sim, "fault fabric mlx5_0");
    assert_told(sim, "2.5 us is over the limit of 2 us");
}

static void a_missing_sample_is_no_pass(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 2, .rails = 2});

    sim->nodes[0].drops_samples = true;
    assert_findings(sim, "");
    assert_round(sim, 1, "n0+n1 unfinished");
    assert_nodes(sim, "untested untested");
    assert_int_equal(sim->status, CAMPAIGN_INCOMPLETE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SIM_TEST(all_common_rails_run_at_once_in_natural_order),
        SIM_TEST(exclusions_add_up_and_the_selection_is_rebuilt),
        SIM_TEST(select_last_takes_rails_from_the_end),
        SIM_TEST(attempts_stop_early_when_too_few_rails_remain),
        SIM_TEST(without_rails_one_failure_ends_the_pair),
        SIM_TEST(attempts_are_limited),
        SIM_TEST(one_attempt_still_finds_the_card),
        SIM_TEST(a_bad_hca_that_spares_make_up_for_is_a_warning),
        SIM_TEST(a_failed_rail_is_not_its_own_spare),
        SIM_TEST(a_lower_link_gives_way_to_a_spare),
        SIM_TEST(a_name_in_hca_follows_its_rail_through_a_renumbering),
        SIM_TEST(an_hca_that_is_asked_for_and_has_no_counterpart_is_no_pass),
        SIM_TEST(more_rails_than_a_node_has_is_a_fault),
        SIM_TEST(hca_and_exclude_hca_narrow_the_rails),
        SIM_TEST(a_mistyped_hca_never_passes),
        SIM_TEST(the_floor_is_60_percent_of_the_rate_unless_given),
        SIM_TEST(the_ratio_holds_a_rail_against_like_rails_only),
        SIM_TEST(latency_has_a_limit_when_one_is_given),
        SIM_TEST(a_missing_sample_is_no_pass),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
