/* People drain a node that is `bad`, and run jobs on one that is `good`. */
#include "tests/sim/expect.h"

static struct sim *four(void **state)
{
    return fleet(state, (struct fleet_spec){.nodes = 4, .rails = 2, .networks = true});
}

static void add_tool(struct sim *sim, size_t node, const char *hca, enum tool_status status,
                     enum tool_reason reason)
{
    struct tool_results *all = &sim->nodes[node].report.tools;

    *APPEND(all->tools, all->tool_count) =
        (struct tool_result){.name = xstrdup("ibv_devinfo"),
                             .status = status,
                             .reason = reason,
                             .hca = xstrdup(hca),
                             .detail = xstrdup("ulimit -n is 20"),
                             .program = status == TOOL_MISSING ? NULL : xstrdup("/bin/tool")};
}

static void a_program_that_a_minority_has_sets_no_rule(void **state)
{
    struct sim *sim = four(state);

    add_tool(sim, 0, NULL, TOOL_PASS, TOOL_NO_REASON);
    for (size_t node = 1; node < 4; node++) {
        set_text(&sim->nodes[node].report.programs.items[1], "tcp");
        add_tool(sim, node, NULL, TOOL_MISSING, TOOL_NOT_INSTALLED);
    }
    strings_add(&sim->nodes[0].report.programs, "tcp");
    sim->nodes[3].tcp_slow = true; /* Only a TCP test can find that. */
    assert_findings(sim, "fault slow n3");
    assert_told(sim, "iperf3 is not on n[1-3], so the agent's own tcp check ran in its place");
    assert_told(sim, "skipped on n[1-3] (not-installed): ibv_devinfo");
}

static void a_node_that_lacks_what_most_have_is_bad_only_if_it_was_asked_for(void **state)
{
    for (int asked = 0; asked < 2; asked++) {
        struct sim *sim = four(state);

        sim->settings.checks = asked ? 1u << CHECK_TOOLS : 0;
        for (size_t node = 0; node < 4; node++)
            add_tool(sim, node, NULL, node ? TOOL_PASS : TOOL_MISSING,
                     node ? TOOL_NO_REASON : TOOL_NOT_INSTALLED);
        assert_findings(sim, "fault tool n0");
        assert_nodes(sim, asked ? "bad good good good" : "suspect good good good");
    }
}

static void a_tool_that_fails_on_a_card_that_is_no_rail_is_a_warning(void **state)
{
    struct sim *sim = four(state);

    for (size_t node = 0; node < 4; node++)
        card(sim, node, 1)->management = true;
    add_tool(sim, 0, "mlx5_1", TOOL_FAIL, TOOL_ERROR);
    add_tool(sim, 1, "mlx5_0", TOOL_FAIL, TOOL_ERROR);
    assert_findings(sim, "fault tool n1 mlx5_0; warning tool n0 mlx5_1");
    assert_nodes(sim, "good bad good good");
}

static void a_tool_that_was_kept_from_running_makes_no_node_bad(void **state)
{
    for (int asked = 0; asked < 2; asked++) {
        struct sim *sim = four(state);

        sim->settings.checks = asked ? 1u << CHECK_TOOLS : 0;
        add_tool(sim, 0, "mlx5_0", TOOL_SKIPPED, TOOL_BUSY);
        add_tool(sim, 1, "mlx5_0", TOOL_SKIPPED, TOOL_NEEDS_ROOT);
        add_tool(sim, 2, "mlx5_0", TOOL_SKIPPED, TOOL_LIMITED);
        add_tool(sim, 3, "mlx5_0", TOOL_SKIPPED, TOOL_UNSUPPORTED);
        assert_findings(sim, asked ? "fault tool n1" : "");
        assert_nodes(sim, asked ? "untested untested untested good" : "good good untested good");
    }
}

static void a_program_that_crashes_once_is_run_again(void **state)
{
    int repeats = 0;

    for (int jobs = 1; jobs <= 3; jobs++) {
        struct sim *sim = four(state);

        sim->nodes[1].own_check = CHECK_IPERF3;
        sim->nodes[1].own_outcome = OUTCOME_TOOL;
        sim->nodes[1].own_until_job = jobs;
        assert_findings(sim, "");
        assert_nodes(sim, "good good good good");
        repeats += sim->nodes[1].jobs > sim->nodes[3].jobs;
    }
    assert_int_equal(repeats, 1);
}

static void too_little_memlock_is_a_fault_on_one_node_or_on_all(void **state)
{
    struct sim *sim = four(state);

    sim->nodes[2].report.facts.memlock_bytes = 64 << 10;
    assert_findings(sim, "fault not-ready n2");
    assert_nodes(sim, "good good suspect good");
    assert_told(sim, "memlock is 64 KiB");
    assert_told(sim, "/etc/security/limits.d");

    sim = four(state);
    for (size_t node = 0; node < 4; node++)
        sim->nodes[node].report.facts.memlock_bytes = (1 << 20) - 4096;
    sim->nodes[0].own_check = CHECK_RDMA;
    sim->nodes[0].own_outcome = OUTCOME_NOT_READY;
    sim->nodes[1].report.probes.rails[0].symptom = SYMPTOM_SETUP;
    sim->nodes[3].report.facts.may_lock_any = true;
    assert_findings(sim, "fault not-ready n0; fault not-ready n1; fault not-ready n2");
    assert_nodes(sim, "suspect suspect suspect good");
}

static void a_memlock_that_is_only_unlike_its_peers_is_a_warning(void **state)
{
    struct sim *sim = four(state);

    sim->nodes[2].report.facts.memlock_bytes = 1 << 20;
    assert_findings(sim, "warning mismatch n2");
    assert_nodes(sim, "good good good good");
    assert_told(sim, "memlock is 1024 KiB, where similar nodes have unlimited");

    sim = four(state);
    for (size_t node = 0; node < 4; node++)
        sim->nodes[node].report.facts.memlock_bytes = (8 << 20) + 4096 * (int64_t)node;
    assert_findings(sim, "");
}

static void a_lone_node_with_a_port_down_does_not_pass(void **state)
{
    for (int expected = 0; expected < 2; expected++) {
        struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 1, .rails = 2});

        sim->settings.checks = 1u << CHECK_LINKS;
        sim->settings.expect.rails = expected;
        card(sim, 0, 1)->ports[0].state = PORT_DOWN;
        assert_findings(sim, expected ? "warning port-down mlx5_1" : "warning port-down n0 mlx5_1");
        assert_nodes(sim, expected ? "good" : "untested");
        assert_int_equal(sim->status, expected ? CAMPAIGN_PASS : CAMPAIGN_INCOMPLETE);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SIM_TEST(a_program_that_a_minority_has_sets_no_rule),
        SIM_TEST(a_node_that_lacks_what_most_have_is_bad_only_if_it_was_asked_for),
        SIM_TEST(a_tool_that_fails_on_a_card_that_is_no_rail_is_a_warning),
        SIM_TEST(a_tool_that_was_kept_from_running_makes_no_node_bad),
        SIM_TEST(a_program_that_crashes_once_is_run_again),
        SIM_TEST(too_little_memlock_is_a_fault_on_one_node_or_on_all),
        SIM_TEST(a_memlock_that_is_only_unlike_its_peers_is_a_warning),
        SIM_TEST(a_lone_node_with_a_port_down_does_not_pass),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
