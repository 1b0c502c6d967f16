/* What findings name and ask for, what a rerun owes, and how far spare rails make up for a failure.
 */
#include "tests/sim/expect.h"

#define READ_AND_WRITE (1u << TEST_READ | 1u << TEST_WRITE)

/* "n1:2 n0:2", by the place of each HCA. */
static void assert_parts(const struct finding *finding, const char *wanted)
{
    struct buffer got = {0};

    for (const struct finding_part *at = finding->parts; at < finding->parts + finding->part_count;
         at++)
        buffer_printf(&got, "%sn%zu:%d", got.length ? " " : "", at->node, (int)at->hca);
    assert_owned_text(buffer_take(&got), wanted);
}

static void a_slow_card_must_reach_the_highest_gate_that_applied(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 6, .rails = 3});

    sim_break(sim, 1, 2, FAULT_SLOW);
    assert_findings(sim, "fault slow n1 mlx5_2");
    assert_parts(sim->findings, "n1:2");
    assert_int_equal(sim->findings->demand.tests, READ_AND_WRITE);
    assert_in_range((int)sim->findings->demand.gate_gbps, 144, 149);
    assert_int_equal(sim->findings->demand.load, 0);
}

static void a_dead_rail_of_two_nodes_names_both_ends_and_asks_for_the_gate(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 2, .rails = 2});

    sim_break(sim, 1, 1, FAULT_DEAD);
    assert_findings(sim, "fault ambiguous n0+n1 mlx5_1");
    assert_parts(sim->findings, "n0:1 n1:1");
    assert_in_range((int)sim->findings->demand.gate_gbps, 144, 149);
}

static void rails_that_the_host_holds_back_must_pass_together(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 6, .rails = 3});

    sim->nodes[2].bottleneck = 6;
    assert_findings(sim, "fault slow n2");
    assert_parts(sim->findings, "n2:1 n2:2");
    assert_int_equal(sim->findings->demand.load, 2);
}

static void a_path_must_pass_with_the_same_partner_and_a_switch_on_all_its_nodes(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 6, .rails = 2});

    sim_break_path(sim, 0, 1, 1);
    assert_findings(sim, "fault path n0+n1 mlx5_1");
    assert_true(sim->findings->demand.same_partner);

    sim = fleet(state, (struct fleet_spec){12, 2, 4, true});
    sim->groups[1].dead_switches = 2;
    assert_findings(sim, "fault fabric mlx5_1");
    assert_parts(sim->findings, "n4:1 n5:1 n6:1 n7:1");
}

static void owe(struct sim *sim, const char *guid, size_t node, const char *hca)
{
    *APPEND(sim->roster.owed, sim->roster.owed_count) =
        (struct roster_owed){xstrdup(guid), node, NULL, xstrdup(hca), 1};
}

static void an_owed_spare_rail_is_tested(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 4, .rails = 4});

    sim->settings.rails = 2;
    sim_break(sim, 1, 3, FAULT_DEAD);
    owe(sim, NULL, 1, "mlx5_3");
    assert_findings(sim, "warning no-traffic n1 mlx5_3");
}

static void an_owed_card_is_tested_on_the_spare_node_that_now_has_it(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 6, .rails = 2});

    sim->roster.next_survey = UNKNOWN;
    for (size_t node = 1; node < 6; node++)
        sim->roster.nodes[node].spare = true;
    set_text(&card(sim, 4, 0)->node_guid, "0002:c903:0000:0001");
    sim_break(sim, 4, 0, FAULT_DEAD);
    owe(sim, "0002:c903:0000:0001", 0, "mlx5_1");
    assert_findings(sim, "fault no-traffic n4 mlx5_0");
}

static void a_spare_makes_up_only_within_the_attempts_and_for_what_retry_on_allows(void **state)
{
    static const struct {
        enum fault fault;
        int attempts;
        enum retry_on retry_on;
        enum campaign_status status;
    } cases[] = {
        {FAULT_DEAD, 2, RETRY_ON_ANY, CAMPAIGN_PASS},
        {FAULT_DEAD, 1, RETRY_ON_ANY, CAMPAIGN_FAIL},
        {FAULT_SLOW, 2, RETRY_ON_ANY, CAMPAIGN_PASS},
        {FAULT_SLOW, 1, RETRY_ON_ANY, CAMPAIGN_FAIL},
        {FAULT_DEAD, 3, RETRY_ON_DEAD, CAMPAIGN_PASS},
        {FAULT_SLOW, 3, RETRY_ON_DEAD, CAMPAIGN_FAIL},
        {FAULT_CORRUPT, 3, RETRY_ON_DEAD, CAMPAIGN_FAIL},
    };

    for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
        struct sim *sim = fleet(state, (struct fleet_spec){.nodes = i % 2 ? 6 : 2, .rails = 10});

        sim->settings.rails = 8;
        sim->settings.attempts = cases[i / 2].attempts;
        sim->settings.retry_on = cases[i / 2].retry_on;
        sim_break(sim, 1, 3, cases[i / 2].fault);
        sim_run(sim);
        assert_int_equal(sim->status, cases[i / 2].status);
    }
}

/* Its baseline is what the nodes have. */
static struct sim *with_baseline(void **state)
{
    static struct baseline_rail rails[] = {
        {.link_gbps = 200, .mtu = 4200, .prefix_bits = 16, .pcie_gbps = 433},
        {.link_gbps = 200, .mtu = 4200, .prefix_bits = 16, .pcie_gbps = 217}};
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 2, .rails = 2, .networks = true});

    sim->settings.baseline =
        (struct baseline){7, rails, 2, .primary = {4200, 16}, .memlock_bytes = INT64_MAX};
    for (size_t i = 0; i < 4; i++) {
        sim->nodes[i / 2].report.facts.memlock_bytes = INT64_MAX;
        card(sim, i / 2, i % 2)->pcie_gbps = i % 2 ? 433.4 : 216.7;
        strings_addf(&card(sim, i / 2, i % 2)->ports[0].netdevs, "eth%zu", i % 2 + 1);
    }
    return sim;
}

static void a_baseline_holds_both_nodes_to_each_of_its_facts(void **state)
{
    static const char *const told[] = {
        "MTU is 1500, not 4200",
        "MTU of the primary network is 1500, not 4200",
        "memlock is 64 KiB, not unlimited",
        "PCIe path to the host is 217 Gb/s, not 433",
        "eth2 has 10.2.0.1/24, not a /16",
        "has 0 GPUs, not 8",
    };

    assert_findings(with_baseline(state), "");
    for (size_t i = 0; i < COUNT_OF(told); i++) {
        struct sim *sim = with_baseline(state);

        for (size_t n = 0; n < 2; n++) {
            struct node_facts *facts = &sim->nodes[n].report.facts;

            facts->netdevs[1].mtu = i == 0 ? 1500 : 4200;
            facts->netdevs[0].mtu = i == 1 ? 1500 : 4200;
            facts->memlock_bytes = i == 2 ? 65536 : INT64_MAX;
            facts->hcas[1].pcie_gbps = i == 3 ? 216.7 : 433.4;
            if (i == 4)
                set_text(&facts->netdevs[2].addresses.items[0], n ? "10.2.0.2/24" : "10.2.0.1/24");
        }
        sim->settings.baseline.gpus = i == 5 ? 8 : 0;
        assert_findings(sim, "fault mismatch n0; fault mismatch n1");
        assert_told(sim, told[i]);
    }
}

static void an_expected_tool_must_be_installed_and_have_run(void **state)
{
    char *names[] = {"flint"};
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 2, .rails = 1});

    sim->settings.expect.tools = (struct strings){names, 1};
    for (size_t n = 0; n < 2; n++)
        *APPEND(sim->nodes[n].report.tools.tools, sim->nodes[n].report.tools.tool_count) =
            (struct tool_result){.name = xstrdup("flint"),
                                 .status = n ? TOOL_SKIPPED : TOOL_MISSING,
                                 .reason = n ? TOOL_NEEDS_ROOT : TOOL_NOT_INSTALLED};
    assert_findings(sim, "fault mismatch n0");
    assert_nodes(sim, "bad untested");
}

static void an_expected_kernel_is_matched_by_whole_parts(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 3, .rails = 1});

    sim->settings.expect.kernel = "6.1";
    set_text(&sim->nodes[0].report.facts.kernel, "6.1.0-18-amd64");
    set_text(&sim->nodes[1].report.facts.kernel, "6.11.0");
    assert_findings(sim, "fault mismatch n1");
    assert_nodes(sim, "good bad untested");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SIM_TEST(a_slow_card_must_reach_the_highest_gate_that_applied),
        SIM_TEST(a_dead_rail_of_two_nodes_names_both_ends_and_asks_for_the_gate),
        SIM_TEST(rails_that_the_host_holds_back_must_pass_together),
        SIM_TEST(a_path_must_pass_with_the_same_partner_and_a_switch_on_all_its_nodes),
        SIM_TEST(an_owed_spare_rail_is_tested),
        SIM_TEST(an_owed_card_is_tested_on_the_spare_node_that_now_has_it),
        SIM_TEST(a_spare_makes_up_only_within_the_attempts_and_for_what_retry_on_allows),
        SIM_TEST(a_baseline_holds_both_nodes_to_each_of_its_facts),
        SIM_TEST(an_expected_tool_must_be_installed_and_have_run),
        SIM_TEST(an_expected_kernel_is_matched_by_whole_parts),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
