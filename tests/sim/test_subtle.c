/* Faults that leave a rail working: loss, latency, limits of the host, and passing outages. */
#include "tests/sim/expect.h"

enum {
    LOST = 5000, /* packets in a job */
    SEEDS = 4,
};

static const struct finding *only_finding(const struct sim *sim)
{
    assert_int_equal(sim->finding_count, 1);
    return sim->findings;
}

/* Every other card is good. */
static void assert_only_card(const struct sim *sim, size_t node, size_t rail,
                             enum hca_status status)
{
    for (size_t n = 0; n < sim->spec.nodes; n++)
        for (size_t r = 0; r < sim->spec.rails; r++)
            assert_string_equal(hca_status_names[sim->nodes[n].hcas[r].status],
                                hca_status_names[n == node && r == rail ? status : HCA_GOOD]);
}

static struct sim *counting_fleet(void **state, size_t nodes)
{
    return fleet(state, (struct fleet_spec){nodes, 2, .counts_losses = true});
}

static void a_card_that_loses_packets_is_named_with_its_counters(void **state)
{
    for (size_t node = 0; node < 8; node++) {
        struct sim *sim = counting_fleet(state, 8);

        sim->nodes[node].hcas[1].lost_packets = LOST;
        sim_run(sim);
        assert_int_equal(only_finding(sim)->kind, FINDING_ERRORS);
        assert_int_equal(only_finding(sim)->cause, CAUSE_LOSS);
        assert_int_equal(only_finding(sim)->node, node);
        assert_string_equal(only_finding(sim)->hca, "mlx5_1");
        assert_told(sim, "packet_seq_err rose by 5000");
        assert_only_card(sim, node, 1, HCA_SUSPECT);
    }
}

static void a_few_lost_packets_are_no_finding(void **state)
{
    struct sim *sim = counting_fleet(state, 8);

    sim->nodes[3].hcas[1].lost_packets = 2;
    assert_findings(sim, "");
    assert_int_equal(sim->status, CAMPAIGN_PASS);
}

static void lost_packets_are_given_as_the_cause_of_a_slow_card(void **state)
{
    struct sim *sim = counting_fleet(state, 8);

    sim->nodes[3].hcas[1].lost_packets = LOST;
    sim_break(sim, 3, 1, FAULT_SLOW);
    assert_findings(sim, "fault slow n3 mlx5_1");
    assert_int_equal(only_finding(sim)->cause, CAUSE_LOSS);
    assert_told(sim, "packet_seq_err rose by 5000");
    assert_only_card(sim, 3, 1, HCA_BAD);
}

static void a_passive_watch_warns_of_loss_from_the_counters_alone(void **state)
{
    struct sim *sim = counting_fleet(state, 4);

    sim->settings.passive = true;
    for (size_t n = 0; n < 4; n++) {
        sim_occupy(sim, n);
        sim->nodes[n].hcas[0].job_gbps = sim->nodes[n].hcas[1].job_gbps = 100;
    }
    sim->nodes[2].hcas[1].lost_packets = LOST;
    sim->nodes[1].hcas[0].lost_packets = 20; /* of tens of millions */
    assert_findings(sim, "warning errors n2 mlx5_1");
    assert_int_equal(only_finding(sim)->cause, CAUSE_LOSS);
    assert_told(sim, "packet_seq_err rose by 5000");
    for (size_t n = 0; n < 4; n++)
        assert_int_equal(sim->nodes[n].loads, 0);
}

static void a_card_of_tenfold_latency_is_named_with_its_figure(void **state)
{
    for (size_t node = 0; node < 8; node++) {
        struct sim *sim = fleet(state, (struct fleet_spec){8, 2});

        sim->nodes[node].hcas[0].latency_us = 25;
        sim_run(sim);
        assert_int_equal(only_finding(sim)->cause, CAUSE_LATENCY);
        assert_int_equal(only_finding(sim)->node, node);
        assert_string_equal(only_finding(sim)->hca, "mlx5_0");
        assert_told(sim, "25 us");
        assert_only_card(sim, node, 0, HCA_SUSPECT);
    }
}

/* The first so many nodes carry 100 Gb/s on each of their four rails, and 196 on one alone. */
static struct sim *limited_fleet(void **state, size_t nodes, size_t limited, enum cause cause)
{
    struct sim *sim = fleet(state, (struct fleet_spec){nodes, 4, nodes, .groups_known = true});

    for (size_t n = 0; n < limited; n++)
        *(cause == CAUSE_MEMORY ? &sim->nodes[n].memory_gbps : &sim->nodes[n].uplink_gbps) = 400;
    return sim;
}

static void a_limit_of_every_node_is_a_pass_with_a_warning_that_names_it(void **state)
{
    static const size_t sizes[] = {2, 5};

    for (size_t i = 0; i < 2 * COUNT_OF(sizes); i++) {
        enum cause cause = i % 2 ? CAUSE_MEMORY : CAUSE_PCIE;
        struct sim *sim = limited_fleet(state, sizes[i / 2], sizes[i / 2], cause);

        assert_findings(sim, "warning slow");
        assert_int_equal(only_finding(sim)->cause, cause);
        assert_told(sim, cause == CAUSE_MEMORY ? "memory holds the rails to 100 Gb/s" : "uplink");
        assert_int_equal(sim->status, CAMPAIGN_PASS);
        assert_only_card(sim, NONE, NONE, HCA_GOOD);
    }
}

static void a_dead_card_among_limited_nodes_is_named_alone(void **state)
{
    for (size_t node = 0; node < 5; node++) {
        struct sim *sim = limited_fleet(state, 5, 5, CAUSE_MEMORY);
        char *wanted = xasprintf("fault no-traffic n%zu mlx5_2; warning slow", node);

        sim_break(sim, node, 2, FAULT_DEAD);
        assert_findings(sim, wanted);
        assert_only_card(sim, node, 2, HCA_BAD);
        free(wanted);
    }
}

static void a_limit_that_only_some_nodes_have_is_their_fault(void **state)
{
    for (size_t limited = 1; limited <= 6; limited++) {
        struct sim *sim = limited_fleet(state, 8, limited, CAUSE_MEMORY);
        struct strings wanted = {0};
        char *joined;

        for (size_t n = 0; n < limited; n++)
            strings_addf(&wanted, "fault slow n%zu", n);
        joined = strings_join(&wanted, "; ");
        assert_findings(sim, joined);
        for (size_t n = 0; n < 8; n++)
            assert_int_equal(sim->nodes[n].status == NODE_GOOD, n >= limited);
        strings_free(&wanted);
        free(joined);
    }
}

static void a_limit_on_one_node_of_two_is_no_pass(void **state)
{
    struct sim *sim = limited_fleet(state, 2, 1, CAUSE_MEMORY);

    sim_run(sim);
    assert_int_equal(sim->status, CAMPAIGN_FAIL);
    assert_int_not_equal(sim->nodes[0].status, NODE_GOOD);
    assert_int_not_equal(sim->nodes[1].status, NODE_BAD);
}

static void rails_that_are_as_slow_alone_are_no_limit_of_the_host(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){5, 4});

    for (size_t n = 0; n < 5; n++)
        sim_break_node(sim, n, FAULT_SLOW);
    sim_run(sim);
    assert_int_equal(sim->status, CAMPAIGN_FAIL);
}

static void make_400g(struct sim *sim, size_t node)
{
    set_text(&sim->nodes[node].report.facts.product, "H100");
    for (size_t rail = 0; rail < sim->spec.rails; rail++) {
        card(sim, node, rail)->ports->gbps = 400;
        sim->nodes[node].hcas[rail].line_gbps = 392;
    }
}

/* Both surveys pair n0 with 200G nodes, beside which half its speed is all that can show. */
static void a_400g_card_is_not_proved_by_200g_partners(void **state)
{
    for (size_t seed = 0; seed < SEEDS; seed++) {
        struct sim *sim = fleet(state, (struct fleet_spec){12, 2, .seed = seed});

        make_400g(sim, 0);
        make_400g(sim, 3);
        make_400g(sim, 8);
        make_400g(sim, 11);
        sim->nodes[0].hcas[1].line_gbps = 196;
        assert_findings(sim, "fault slow n0 mlx5_1");
        assert_only_card(sim, 0, 1, HCA_BAD);
    }
}

static void a_lone_400g_node_is_not_blamed_for_its_partners_speed(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){6, 2});

    make_400g(sim, 2);
    sim_run(sim);
    for (size_t i = 0; i < sim->finding_count; i++)
        assert_int_equal(sim->findings[i].severity, SEVERITY_WARNING);
    assert_int_equal(sim->status, CAMPAIGN_PASS);
    assert_told(sim, "line rate not proved on n2");
}

static void a_leaf_that_fails_for_a_while_is_named_and_none_of_its_cards(void **state)
{
    for (int64_t until_ms = 1000; until_ms < 200000; until_ms *= 2) {
        struct sim *sim = fleet(state, (struct fleet_spec){32, 2, 8, .groups_known = true});

        sim->groups[1] = (struct sim_group){.dead_switches = 2, .mended_at_ms = until_ms};
        sim_run(sim);
        assert_int_equal(only_finding(sim)->kind, FINDING_FABRIC);
        assert_contains(only_finding(sim)->message, "leaf1");
        for (size_t n = 0; n < 32; n++) {
            assert_int_not_equal(sim->nodes[n].hcas[1].status, HCA_BAD);
            assert_true(n / 8 == 1 || sim->nodes[n].status == NODE_GOOD);
        }
    }
}

static void two_cards_of_a_node_that_are_slow_under_load_are_both_named(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){8, 4});

    sim->nodes[5].hcas[0].loaded_gbps = sim->nodes[5].hcas[2].loaded_gbps = 100;
    assert_findings(sim, "fault slow n5 mlx5_0; fault slow n5 mlx5_2");
    assert_told(sim, "is slow with all rails loaded, and fast alone");
    for (size_t n = 0; n < 8; n++)
        for (size_t rail = 0; rail < 4; rail++)
            assert_int_equal(sim->nodes[n].hcas[rail].status == HCA_GOOD, n != 5 || rail % 2);
}

static void many_slow_cards_beside_fast_ones_are_no_limit_of_the_host(void **state)
{
    struct sim *sim = limited_fleet(state, 12, 0, CAUSE_MEMORY);

    for (size_t n = 0; n < 8; n++) /* On the first pair, only the last rail is fast. */
        for (size_t rail = 0; rail < 4; rail++)
            if (rail != 3 - n / 2)
                sim_break(sim, n, rail, FAULT_SLOW);
    sim_run(sim);
    assert_int_equal(sim->status, CAMPAIGN_FAIL);
    for (size_t n = 0; n < 12; n++)
        for (size_t rail = 0; rail < 4; rail++)
            assert_int_not_equal(sim->nodes[n].hcas[rail].status,
                                 sim->nodes[n].hcas[rail].fault ? HCA_GOOD : HCA_BAD);
}

static void a_soak_that_fails_once_is_followed_up_in_a_few_rounds(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){16, 4, 4, true});

    sim->settings.soak_ms = 300000;
    sim->nodes[3].hcas[1].cut_at_ms = 100000;
    sim->nodes[3].hcas[1].cut_ms = 5000;
    assert_findings(sim, "warning flaky n2+n3 mlx5_1");
    assert_in_range(sim->rounds, 3, 10);
}

static void packets_that_every_card_loses_are_one_warning(void **state)
{
    struct sim *sim = counting_fleet(state, 8);

    for (size_t n = 0; n < 8; n++)
        sim->nodes[n].hcas[0].lost_packets = sim->nodes[n].hcas[1].lost_packets = LOST;
    assert_findings(sim, "warning fabric");
    assert_int_equal(only_finding(sim)->cause, CAUSE_LOSS);
    assert_told(sim, "100% of connections lost packets");
}

static void dead_cards_that_may_share_an_unknown_leaf_are_only_suspect(void **state)
{
    for (size_t count = 3; count <= 4; count++) {
        struct sim *sim = fleet(state, (struct fleet_spec){64, 2});

        for (size_t i = 0; i < count; i++)
            sim_break(sim, 5 + 15 * i, 1, FAULT_DEAD);
        sim_run(sim);
        assert_int_equal(sim->finding_count, count);
        for (size_t i = 0; i < count; i++)
            assert_int_equal(sim->nodes[5 + 15 * i].status, count == 3 ? NODE_BAD : NODE_SUSPECT);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SIM_TEST(a_card_that_loses_packets_is_named_with_its_counters),
        SIM_TEST(a_few_lost_packets_are_no_finding),
        SIM_TEST(lost_packets_are_given_as_the_cause_of_a_slow_card),
        SIM_TEST(a_passive_watch_warns_of_loss_from_the_counters_alone),
        SIM_TEST(a_card_of_tenfold_latency_is_named_with_its_figure),
        SIM_TEST(a_limit_of_every_node_is_a_pass_with_a_warning_that_names_it),
        SIM_TEST(a_dead_card_among_limited_nodes_is_named_alone),
        SIM_TEST(a_limit_that_only_some_nodes_have_is_their_fault),
        SIM_TEST(a_limit_on_one_node_of_two_is_no_pass),
        SIM_TEST(rails_that_are_as_slow_alone_are_no_limit_of_the_host),
        SIM_TEST(a_400g_card_is_not_proved_by_200g_partners),
        SIM_TEST(a_lone_400g_node_is_not_blamed_for_its_partners_speed),
        SIM_TEST(a_leaf_that_fails_for_a_while_is_named_and_none_of_its_cards),
        SIM_TEST(two_cards_of_a_node_that_are_slow_under_load_are_both_named),
        SIM_TEST(many_slow_cards_beside_fast_ones_are_no_limit_of_the_host),
        SIM_TEST(a_soak_that_fails_once_is_followed_up_in_a_few_rounds),
        SIM_TEST(packets_that_every_card_loses_are_one_warning),
        SIM_TEST(dead_cards_that_may_share_an_unknown_leaf_are_only_suspect),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
