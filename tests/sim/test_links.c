/* Rails across the fleet, and what nodes show by themselves. */
#include "tests/sim/expect.h"

static struct sim *four(void **state)
{
    return fleet(state, (struct fleet_spec){.nodes = 4, .rails = 4});
}

static struct port_facts *port(struct sim *sim, size_t node, size_t place)
{
    return &card(sim, node, place)->ports[0];
}

static void renumbered_cards_meet_their_own_rail(void **state)
{
    struct sim *sim = four(state);

    sim_break(sim, 0, 1, FAULT_ABSENT);
    assert_findings(sim, "fault missing n0 mlx5_1");
    assert_int_equal(sim->nodes[0].hcas[3].status, HCA_GOOD);
    assert_nodes(sim, "bad good good good");
}

static void without_pci_addresses_the_subnet_comes_before_the_name(void **state)
{
    static const char *const subnets[] = {"10.0.0.0/16", "10.1.0.0/16", "10.2.0.0/16",
                                          "10.3.0.0/16"};
    struct sim *sim = four(state);

    for (size_t i = 0; i < 16; i++) {
        set_text(&card(sim, i / 4, i % 4)->pci, NULL);
        set_text(&port(sim, i / 4, i % 4)->subnet, subnets[i % 4]);
    }
    sim_break(sim, 2, 0, FAULT_ABSENT);
    assert_findings(sim, "fault missing n2 mlx5_0");
}

static void with_one_subnet_for_all_rails_names_decide(void **state)
{
    struct sim *sim = four(state);

    for (size_t i = 0; i < 16; i++) {
        set_text(&card(sim, i / 4, i % 4)->pci, NULL);
        set_text(&port(sim, i / 4, i % 4)->subnet, "fe80::/64");
    }
    assert_findings(sim, "");
    assert_int_equal(sim->status, CAMPAIGN_PASS);
}

static void infiniband_meets_infiniband_and_the_front_end_raises_nothing(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 2, .rails = 2});

    for (size_t node = 0; node < 2; node++) { /* As on Azure, the names are swapped on one. */
        port(sim, node, node)->link_layer = LINK_ETHERNET;
        port(sim, node, node)->front_end = true;
        set_text(&port(sim, node, !node)->subnet, "fe80::/64");
        sim->nodes[node].rail_of[node] = 0;
        sim->nodes[node].rail_of[!node] = 1;
        sim_break(sim, node, 0, FAULT_DEAD);
    }
    assert_findings(sim, "");
    assert_int_equal(sim->status, CAMPAIGN_PASS);
    assert_int_equal(sim->nodes[0].hcas[0].status, HCA_UNUSED);
}

static void a_front_end_is_tested_when_asked_for_or_alone(void **state)
{
    for (size_t rails = 1; rails <= 2; rails++) {
        struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 2, .rails = rails});

        port(sim, 0, 0)->front_end = port(sim, 1, 0)->front_end = true;
        if (rails == 2)
            strings_add(&sim->settings.hcas, "mlx5_0");
        sim_run(sim);
        assert_joined(&sim->pairs[0].attempts, "mlx5_0");
    }
}

static void a_management_function_raises_nothing(void **state)
{
    struct sim *sim = four(state);

    card(sim, 0, 3)->management = card(sim, 1, 3)->management = true;
    card(sim, 2, 3)->management = card(sim, 3, 3)->management = true;
    port(sim, 1, 3)->state = PORT_DOWN;
    assert_findings(sim, "");
    assert_nodes(sim, "good good good good");
}

static void a_port_that_is_down_is_a_fault_at_once(void **state)
{
    struct sim *sim = four(state);

    port(sim, 1, 2)->state = PORT_DOWN;
    assert_findings(sim, "fault port-down n1 mlx5_2");
    assert_nodes(sim, "good bad good good");
    assert_int_equal(sim->nodes[0].hcas[2].status, HCA_GOOD);
}

static void every_port_down_on_a_node_is_one_finding(void **state)
{
    struct sim *sim = four(state);

    for (size_t i = 0; i < 4; i++)
        port(sim, 3, i)->state = PORT_DOWN;
    assert_findings(sim, "fault port-down n3");
}

static void down_everywhere_is_one_warning_unless_something_expects_it(void **state)
{
    static const char *const wanted[] = {
        "warning port-down mlx5_1",
        "fault fabric mlx5_1",
        "fault port-down n0 mlx5_1; warning port-down mlx5_1",
    };

    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 2, .rails = 2});

        port(sim, 0, 1)->state = port(sim, 1, 1)->state = i == 1 ? PORT_INIT : PORT_DOWN;
        set_text(&card(sim, 0, 1)->node_guid, "aa");
        strings_add(&sim->roster.nodes[0].worked_before, i == 2 ? "aa/1" : "bb/1");
        assert_findings(sim, wanted[i]);
        assert_int_equal(sim->status, i ? CAMPAIGN_FAIL : CAMPAIGN_PASS);
    }
}

static void ports_down_across_a_switch_group_are_one_finding(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){12, 2, 4, true});

    for (size_t node = 4; node < 8; node++)
        port(sim, node, 1)->state = PORT_DOWN;
    assert_findings(sim, "fault fabric mlx5_1");
    assert_told(sim, "is down across switch group leaf1");
    assert_int_equal(sim->nodes[4].status, NODE_UNTESTED);
}

static void one_more_cable_on_one_node_convicts_no_switch(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){32, 2, 8, true});

    for (size_t node = 1; node < 32; node++)
        port(sim, node, 1)->state = PORT_DOWN;
    assert_findings(sim, "warning port-down mlx5_1");
    assert_int_equal(sim->status, CAMPAIGN_INCOMPLETE);
    assert_int_equal(sim->nodes[0].status, NODE_UNTESTED);
    assert_int_equal(sim->nodes[1].status, NODE_GOOD);
}

static void an_uncabled_port_is_no_gap_without_the_links_check_either(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 2, .rails = 2});

    sim->settings.checks = 1u << CHECK_RDMA;
    port(sim, 0, 1)->state = port(sim, 1, 1)->state = PORT_DOWN;
    assert_findings(sim, "");
    assert_int_equal(sim->status, CAMPAIGN_PASS);
    assert_told(sim, "not tested: mlx5_1 of n[0-1] (its port is down on every node)");
}

static void links_alone_does_not_pass_a_fleet_without_rdma(void **state)
{
    for (size_t rails = 0; rails < 2; rails++) {
        struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 2, .rails = rails});

        sim->settings.checks = 1u << CHECK_LINKS;
        assert_findings(sim, "");
        assert_int_equal(sim->status, rails ? CAMPAIGN_PASS : CAMPAIGN_INCOMPLETE);
    }
}

static void a_card_in_the_other_link_layer_is_not_called_missing(void **state)
{
    struct sim *sim = four(state);

    port(sim, 2, 1)->link_layer = LINK_ETHERNET;
    assert_findings(sim, "fault mismatch n2 mlx5_1");
    assert_told(sim, "another link layer");
}

static void a_node_without_its_peers_network_is_untested(void **state)
{
    for (size_t netdev = 0; netdev < 2; netdev++) {
        struct sim *sim =
            fleet(state, (struct fleet_spec){.nodes = 4, .rails = 1, .networks = true});

        sim->nodes[1].report.facts.netdevs[netdev].up = false;
        assert_findings(sim, "");
        assert_nodes(sim, "good untested good good");
        assert_told(sim, netdev ? "ping could not run on mlx5_0 of n1"
                                : "iperf3 could not run on the primary network of n1");
    }
}

static void a_spare_with_a_fault_of_its_own_is_no_partner(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 6, .rails = 2});

    sim->roster.next_survey = UNKNOWN;
    for (size_t node = 1; node < 6; node++)
        sim->roster.nodes[node].spare = true;
    port(sim, 1, 1)->state = PORT_DOWN;
    assert_findings(sim, "");
    assert_round(sim, 1, "n0+n2 pass");
    assert_told(sim, "n1 is outside this rerun, and now has a fault: mlx5_1 port is DOWN");
}

static void nodes_of_another_kind_are_no_reference(void **state)
{
    struct sim *sim = four(state);

    for (size_t node = 2; node < 4; node++) {
        set_text(&sim->nodes[node].report.facts.product, "small");
        sim_break(sim, node, 3, FAULT_ABSENT);
        card(sim, node, 0)->pcie_width = card(sim, node, 0)->pcie_max_width = 8;
    }
    assert_findings(sim, "");
    assert_int_equal(sim->status, CAMPAIGN_PASS);
}

static void a_lower_link_is_a_fault_and_other_differences_are_warnings(void **state)
{
    struct sim *sim = four(state);

    for (size_t i = 0; i < 16; i++) {
        set_text(&card(sim, i / 4, i % 4)->firmware, i == 5 ? "28.36.1" : "28.39.2");
        set_text(&sim->nodes[i / 4].report.facts.ofed, i / 4 == 3 ? "23.10" : "24.04");
    }
    port(sim, 0, 0)->gbps = 100;
    card(sim, 2, 2)->pcie_width = 32;
    assert_findings(sim, "fault mismatch n0 mlx5_0; warning mismatch n1 mlx5_1; warning mismatch "
                         "n2 mlx5_2; warning mismatch n3");
    assert_told(sim, "link rate is 100 Gb/s, not 200 Gb/s");
    assert_nodes(sim, "bad good good good");
}

static void a_failed_probe_drops_the_hca_and_says_why(void **state)
{
    struct sim *sim = four(state);

    sim->nodes[0].report.probes.rails[1] =
        (struct rdma_outcome){SYMPTOM_SETUP, xstrdup("no device file")};
    for (size_t i = 0; i < 4; i++)
        sim->nodes[3].report.probes.rails[i].symptom = SYMPTOM_SETUP;
    assert_findings(sim, "fault not-ready n0 mlx5_1; fault not-ready n3");
    assert_joined(&sim->pairs[0].attempts, "mlx5_0,mlx5_2,mlx5_3");
    assert_told(sim, "no device file");
    assert_nodes(sim, "bad good good bad");
}

static void a_roce_port_without_an_address_is_not_ready(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 4, .rails = 1});

    for (size_t node = 0; node < 4; node++) {
        struct port_facts *p = port(sim, node, 0);

        p->link_layer = LINK_ETHERNET;
        APPEND(p->gids, p->gid_count)->gid = xstrdup(node == 2 ? "fe80::1" : "::ffff:10.0.0.1");
    }
    assert_findings(sim, "fault not-ready n2 mlx5_0");
}

static void a_fleet_without_usable_rdma_is_incomplete(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 2, .networks = true});

    assert_findings(sim, "");
    assert_int_equal(sim->status, CAMPAIGN_INCOMPLETE);
    assert_nodes(sim, "untested untested");

    sim = fleet(state, (struct fleet_spec){.nodes = 2, .rails = 1});
    sim->nodes[0].report.probes.rails[0].symptom = sim->nodes[1].report.probes.rails[0].symptom =
        SYMPTOM_UNSUPPORTED;
    assert_findings(sim, "");
    assert_int_equal(sim->status, CAMPAIGN_INCOMPLETE);

    sim = fleet(state, (struct fleet_spec){.nodes = 2, .networks = true});
    sim->settings.checks = 1u << CHECK_PING;
    assert_findings(sim, "");
    assert_int_equal(sim->status, CAMPAIGN_PASS);
}

static void one_machine_under_two_names_does_not_pass_itself(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 2, .rails = 1});

    set_text(&sim->nodes[0].report.facts.boot_id, "b");
    set_text(&sim->nodes[1].report.facts.boot_id, "b");
    assert_findings(sim, "");
    assert_int_equal(sim->status, CAMPAIGN_INCOMPLETE);
    assert_told(sim, "n1 was not tested: it is the same machine as n0");
}

static void a_link_that_drops_during_a_transfer_is_a_fault(void **state)
{
    struct sim *sim = four(state);

    sim->nodes[2].hcas[0].link_downs = 2;
    assert_findings(sim, "fault errors n2 mlx5_0");
    assert_told(sim, "link_downed rose by 2");
}

static void what_one_end_shows_by_itself_is_its_alone(void **state)
{
    static const struct {
        enum check check;
        enum outcome outcome;
        const char *findings;
        const char *nodes;
    } cases[] = {
        {CHECK_RDMA, OUTCOME_NOT_READY, "fault not-ready n1", "good bad good good"},
        {CHECK_RDMA, OUTCOME_MISROUTED, "fault routing n1", "good bad good good"},
        {CHECK_RDMA, OUTCOME_NOT_TESTABLE, "", "good untested good good"},
        {CHECK_IPERF3, OUTCOME_BLOCKED, "warning blocked n1", "good untested good good"},
        {CHECK_IPERF3, OUTCOME_TOOL, "fault tool n1", "good suspect good good"},
        {CHECK_PING, OUTCOME_LIMITED, "warning blocked n1", "good untested good good"},
        {CHECK_RDMA, OUTCOME_LIMITED, "warning blocked n1", "good untested good good"},
        {CHECK_PING, OUTCOME_NOT_TESTABLE, "", "good good good good"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct sim *sim =
            fleet(state, (struct fleet_spec){.nodes = 4, .rails = 2, .networks = true});

        sim->nodes[1].own_check = cases[i].check;
        sim->nodes[1].own_outcome = cases[i].outcome;
        assert_findings(sim, cases[i].findings);
        assert_nodes(sim, cases[i].nodes);
    }
}

static void a_program_that_some_lack_is_a_finding_and_one_that_all_lack_a_note(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 4, .rails = 1, .networks = true});

    set_text(&sim->nodes[2].report.programs.items[1], "tcp");
    assert_findings(sim, "fault tool n2");
    assert_nodes(sim, "good good suspect good");

    for (int required = 0; required < 2; required++) {
        sim = fleet(state, (struct fleet_spec){.nodes = 2, .rails = 1, .networks = true});
        set_text(&sim->nodes[0].report.programs.items[1], "tcp");
        set_text(&sim->nodes[1].report.programs.items[1], "tcp");
        sim->settings.checks = required ? 1u << CHECK_IPERF3 : 0;
        assert_findings(sim, required ? "fault tool n0; fault tool n1" : "");
        if (!required)
            assert_told(sim, "tcp check ran in its place");
    }
}

static void add_tool(struct sim *sim, size_t node, const char *name, enum tool_status status,
                     enum tool_reason reason)
{
    struct tool_results *all = &sim->nodes[node].report.tools;

    *APPEND(all->tools, all->tool_count) =
        (struct tool_result){.name = xstrdup(name),
                             .status = status,
                             .reason = reason,
                             .hca = xstrdup("mlx5_0"),
                             .program = status == TOOL_MISSING ? NULL : xstrdup(name)};
}

static void tools_are_held_against_the_fleet_unless_required(void **state)
{
    for (int required = 0; required < 2; required++) {
        struct sim *sim = four(state);

        sim->settings.checks = required ? 1u << CHECK_TOOLS : 0;
        for (size_t node = 0; node < 4; node++)
            add_tool(sim, node, "mst", TOOL_MISSING, TOOL_NOT_INSTALLED);
        add_tool(sim, 0, "flint", TOOL_PASS, TOOL_RESET_PENDING);
        add_tool(sim, 1, "flint", TOOL_MISSING, TOOL_NOT_INSTALLED);
        add_tool(sim, 2, "flint", TOOL_FAIL, TOOL_TIMEOUT);
        add_tool(sim, 3, "flint", TOOL_SKIPPED, TOOL_NEEDS_ROOT);
        if (required) {
            sim_run(sim);
            assert_nodes(sim, "bad bad bad bad");
            assert_told(sim, "cannot run flint");
        } else {
            assert_findings(sim, "fault tool n1; fault tool n2 mlx5_0; warning mismatch n0 mlx5_0");
            assert_told(sim, "skipped, as no node has them: mst");
            assert_told(sim, "skipped on n3 (needs-root): flint");
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SIM_TEST(renumbered_cards_meet_their_own_rail),
        SIM_TEST(without_pci_addresses_the_subnet_comes_before_the_name),
        SIM_TEST(with_one_subnet_for_all_rails_names_decide),
        SIM_TEST(infiniband_meets_infiniband_and_the_front_end_raises_nothing),
        SIM_TEST(a_front_end_is_tested_when_asked_for_or_alone),
        SIM_TEST(a_management_function_raises_nothing),
        SIM_TEST(a_port_that_is_down_is_a_fault_at_once),
        SIM_TEST(every_port_down_on_a_node_is_one_finding),
        SIM_TEST(down_everywhere_is_one_warning_unless_something_expects_it),
        SIM_TEST(ports_down_across_a_switch_group_are_one_finding),
        SIM_TEST(one_more_cable_on_one_node_convicts_no_switch),
        SIM_TEST(an_uncabled_port_is_no_gap_without_the_links_check_either),
        SIM_TEST(links_alone_does_not_pass_a_fleet_without_rdma),
        SIM_TEST(a_card_in_the_other_link_layer_is_not_called_missing),
        SIM_TEST(a_node_without_its_peers_network_is_untested),
        SIM_TEST(a_spare_with_a_fault_of_its_own_is_no_partner),
        SIM_TEST(nodes_of_another_kind_are_no_reference),
        SIM_TEST(a_lower_link_is_a_fault_and_other_differences_are_warnings),
        SIM_TEST(a_failed_probe_drops_the_hca_and_says_why),
        SIM_TEST(a_roce_port_without_an_address_is_not_ready),
        SIM_TEST(a_fleet_without_usable_rdma_is_incomplete),
        SIM_TEST(one_machine_under_two_names_does_not_pass_itself),
        SIM_TEST(a_link_that_drops_during_a_transfer_is_a_fault),
        SIM_TEST(what_one_end_shows_by_itself_is_its_alone),
        SIM_TEST(a_program_that_some_lack_is_a_finding_and_one_that_all_lack_a_note),
        SIM_TEST(tools_are_held_against_the_fleet_unless_required),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
