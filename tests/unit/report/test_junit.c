/* The cases for checks, tools and rails, of simulated campaigns. */
#include "report/junit_cases.h"
#include "tests/sim/stored.h"
#include "tests/unit/report/output.h"

static struct db *db;
static struct sim *sim;
static struct campaign_rows rows;
static struct fleet_cases cases;
static struct error err;

static int enter(void **state)
{
    sim = sim_create((struct fleet_spec){.nodes = 4, .rails = 2, .networks = true});
    return scratch_enter(state) < 0 ? -1 : db_open("r.db", DB_CREATE, &db, &err);
}

static int leave(void **state)
{
    fleet_cases_free(&cases);
    schema_free(&campaign_rows_schema, &rows);
    sim_destroy(sim);
    db_close(db);
    return scratch_leave(state);
}

static void add_tool(size_t node, const char *name, enum tool_status status,
                     enum tool_reason reason)
{
    struct tool_results *all = &sim->nodes[node].report.tools;

    *APPEND(all->tools, all->tool_count) =
        (struct tool_result){.name = xstrdup(name),
                             .status = status,
                             .reason = reason,
                             .program = status == TOOL_MISSING ? NULL : xstrdup(name)};
}

static void add_everywhere(const char *name, enum tool_status status, enum tool_reason reason)
{
    for (size_t node = 0; node < sim->spec.nodes; node++)
        add_tool(node, name, status, reason);
}

static void run(void)
{
    stored_require(query_campaign(db, stored_run(db, sim, UNKNOWN), &rows, &err), &err);
    json_object_set_new(rows.setup.options, "checks", json_pack("[s]", "links"));
    stored_require(fleet_cases_read(db, &rows, &cases, &err), &err);
}

static void assert_cases(enum result result, const char *wanted)
{
    struct strings names = {0};

    for (size_t i = 0; i < cases.count; i++)
        if (cases.items[i].result == result)
            strings_add(&names, cases.items[i].name);
    assert_taken(strings_join(&names, " "), wanted);
    strings_free(&names);
}

static void assert_written(const char *part)
{
    char *text = output_of(db, rows.campaign.id, NULL, (struct report_style){FORMAT_JUNIT});

    assert_contains(text, part);
    free(text);
}

static void what_passed_is_green_and_what_was_not_measured_is_skipped(void **state)
{
    (void)state;
    add_everywhere("mst", TOOL_PASS, TOOL_NO_REASON);
    add_everywhere("mst", TOOL_SKIPPED, TOOL_MANAGEMENT);
    add_everywhere("flint", TOOL_MISSING, TOOL_NOT_INSTALLED);
    run();
    assert_cases(RESULT_PASS, "links tools rdma ping iperf3 mst mlx5_0 mlx5_1");
    assert_cases(RESULT_SKIPPED, "tcp rdmacm ucx flint");
    assert_written("classname=\"railcheck.tools\" name=\"mst\" time=\"0\">\n"
                   "      <system-out>passed on 4 nodes\n");
    assert_written("<skipped message=\"did not pass on n[0-3]: not installed\"/>");
}

static void a_tool_that_one_node_could_not_run_is_not_green(void **state)
{
    (void)state;
    for (size_t node = 0; node < 3; node++)
        add_tool(node, "flint", TOOL_PASS, TOOL_NO_REASON);
    add_tool(3, "flint", TOOL_SKIPPED, TOOL_NEEDS_ROOT);
    run();
    assert_cases(RESULT_SKIPPED, "tools tcp rdmacm ucx flint");
}

static void a_required_tool_that_is_missing_fails_its_own_case_alone(void **state)
{
    (void)state;
    add_everywhere("mst", TOOL_MISSING, TOOL_NOT_INSTALLED);
    add_everywhere("mstflint", TOOL_MISSING, TOOL_NOT_INSTALLED);
    sim->settings.expect.tools = (struct strings){(char *[]){"mstflint"}, 1};
    run();
    sim->settings.expect.tools = (struct strings){0};
    assert_cases(RESULT_FAILURE, "tools mstflint");
    assert_cases(RESULT_SKIPPED, "tcp rdmacm ucx mst");
}

static void a_fault_fails_its_own_check_and_rail(void **state)
{
    (void)state;
    sim_break(sim, 2, 1, FAULT_IP_ONLY);
    run();
    assert_cases(RESULT_FAILURE, "rdma mlx5_1");
    assert_cases(RESULT_PASS, "links ping iperf3 mlx5_0");
    assert_written("name=\"mlx5_1\" time=\"0\">\n"
                   "      <failure type=\"no-traffic\" message=\"n2 mlx5_1 carries no traffic\">");
}

static void slow_tcp_fails_iperf3_and_not_rdma(void **state)
{
    (void)state;
    sim->nodes[1].tcp_slow = true;
    run();
    assert_cases(RESULT_FAILURE, "iperf3");
}

static void a_rail_that_a_spare_made_up_for_is_neither_red_nor_green(void **state)
{
    (void)state;
    sim->settings.rails = 1;
    sim_break(sim, 2, 0, FAULT_IP_ONLY);
    run();
    assert_int_equal(rows.campaign.status, CAMPAIGN_PASS);
    assert_cases(RESULT_FAILURE, "");
    assert_written("name=\"mlx5_0\" time=\"0\">\n      <skipped message=\"did not pass on n2");
}

static void nothing_is_green_while_a_node_was_not_reached(void **state)
{
    (void)state;
    sim->nodes[3].unreachable = true;
    run();
    assert_cases(RESULT_PASS, "");
    assert_cases(RESULT_FAILURE, "");
    assert_written("<skipped message=\"was not measured on n3\"/>");
}

static void a_case_lists_only_the_first_of_many_findings(void **state)
{
    (void)state;
    sim_destroy(sim);
    sim = sim_create((struct fleet_spec){.nodes = 64, .rails = 1});
    add_everywhere("flint", TOOL_FAIL, TOOL_TIMEOUT);
    run();
    assert_written("message=\"64 findings, such as n0 fails flint\">");
    assert_written("and 44 more, in the cases of their nodes\n</failure>");
}

#define TEST(test) cmocka_unit_test_setup_teardown(test, enter, leave)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(what_passed_is_green_and_what_was_not_measured_is_skipped),
        TEST(a_tool_that_one_node_could_not_run_is_not_green),
        TEST(a_required_tool_that_is_missing_fails_its_own_case_alone),
        TEST(a_fault_fails_its_own_check_and_rail),
        TEST(slow_tcp_fails_iperf3_and_not_rdma),
        TEST(a_rail_that_a_spare_made_up_for_is_neither_red_nor_green),
        TEST(nothing_is_green_while_a_node_was_not_reached),
        TEST(a_case_lists_only_the_first_of_many_findings),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
