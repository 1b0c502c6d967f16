/* What is stored comes back. */
#include "db/history.h"
#include "db/parent.h"
#include "db/trend.h"
#include "tests/unit/db/sample.h"

#define SAID "it's; DROP TABLE nodes"

static struct db *db;
static struct error err;

static int enter(void **state)
{
    if (scratch_enter(state) < 0)
        return -1;
    db = sample_open("r.db");
    sample_add(db, SAID);
    return 0;
}

static int leave(void **state)
{
    db_close(db);
    return scratch_leave(state);
}

static void assert_sql(const char *sql, const char *wanted)
{
    assert_taken(sample_sql("r.db", sql), wanted);
}

static void the_views_have_the_names_of_the_json_report(void **state)
{
    (void)state;
    assert_sql("SELECT id, parent, label, status, rounds, started LIKE '2___-__-__T__:__:__Z',"
               " finished >= started FROM v_campaigns",
               "1|-|x=y|fail|1|1|1");
    assert_sql(
        "SELECT campaign, \"check\", test, attempt, status, gbps, error, from_node, from_hca,"
        " to_node, to_hca, length(time) FROM v_measurements ORDER BY serial",
        "1|rdma|read-cold|1|pass|20.0|-|a|mlx5_0|b|mlx5_0:1|20; "
        "1|rdma|read|1|pass|196.5|-|a|mlx5_0|b|mlx5_0:1|20; "
        "1|rdma|read|1|fail|104.0|" SAID "|b|mlx5_0:1|a|mlx5_0|20");
    assert_sql("SELECT severity, kind, node, hca, peer, message, evidence, advice FROM v_findings "
               "ORDER BY serial",
               "warning|unreachable|c|-|-|" SAID "|[\"" SAID "\"]|" SAID "; "
               "fault|slow|b|" SAID "|-|is slow|[\"" SAID "\"]|reseat");
    assert_sql("SELECT cause FROM v_findings ORDER BY serial", "-; pcie");
    assert_sql("SELECT node, ceiling_gbps, ceiling, floor_gbps FROM v_hcas ORDER BY node",
               "a|198.0|" SAID "|150.0; b|-|-|-");
    assert_sql("SELECT campaign, node, hca, guid, peer, round, attempt, reason FROM v_exclusions",
               "1|b|mlx5_0:1|g1|a|1|1|" SAID);
}

static void a_campaign_comes_back_whole_and_apart_from_others(void **state)
{
    struct campaign_rows rows;

    (void)state;
    assert_done(query_campaign(db, sample_add(db, "w"), &rows, &err), &err);
    assert_true(rows.campaign.id == 2 && rows.campaign.faults == 1 && rows.campaign.warnings == 1);
    assert_true(rows.node_count == 3 && rows.pair_count == 1 && rows.exclusion_count == 1);
    assert_string_equal(rows.nodes[0].address, "198.18.0.1");
    assert_string_equal(rows.nodes[2].address, "host-c");
    assert_true(rows.nodes[0].hca_count == 1 && rows.nodes[0].hcas[0].status == HCA_GOOD);
    assert_true(rows.nodes[1].status == NODE_BAD && rows.nodes[1].hcas[0].status == HCA_UNTESTED);
    assert_done(query_add_tools(db, rows.campaign.id, true, &rows.nodes[0], &err), &err);
    assert_string_equal(json_string_value(json_object_get(rows.nodes[0].tools[0].said, "psid")),
                        "w");
    assert_true(rows.pairs[0].status == PAIR_FAIL && rows.pairs[0].attempt_count == 1);
    assert_taken(strings_join(&rows.pairs[0].attempts[0].rails, " "), "mlx5_0");
    assert_true(rows.finding_count == 2 && rows.findings[0].kind == FINDING_SLOW);
    assert_true(rows.summary[1].passed == 2 && rows.summary[1].least_gbps == 196.5);
    assert_taken(strings_join(&rows.notes, " "), "w");
    schema_free(&campaign_rows_schema, &rows);
}

static void a_campaign_that_never_ends_claims_nothing(void **state)
{
    (void)state;
    writer_destroy(sample_start(db));
    assert_sql("SELECT status, finished FROM v_campaigns WHERE id = 2", "incomplete|-");
    assert_sql("SELECT DISTINCT status FROM v_nodes WHERE campaign = 2", "untested");
}

static void add_sender(void *buffer, const struct measurement_view *m)
{
    buffer_printf(buffer, "%d%s ", m->campaign, m->from);
}

static void assert_history(struct history_filter filter, const char *wanted)
{
    struct buffer got = {0};

    assert_done(query_stream_history(db, &filter, add_sender, &got, &err), &err);
    assert_taken(buffer_take(&got), wanted);
}

static void history_gives_the_latest_matches_oldest_first(void **state)
{
    (void)state;
    sample_add(db, "w");
    assert_history((struct history_filter){"b", "mlx5_0", 0, .limit = 4}, "1b 2a 2a 2b ");
    assert_history((struct history_filter){NULL, NULL, 1u << CHECK_RDMA, .limit = 1}, "2b ");
    assert_history((struct history_filter){"a", "mlx5_0:1", 0, .limit = 9}, "");
    assert_history((struct history_filter){NULL, "mlx5", 0, .limit = 9}, "");
    assert_history((struct history_filter){"a", NULL, 1u << CHECK_RDMACM, .limit = 9}, "");
    assert_history((struct history_filter){"c", NULL, 0, .limit = 9}, "");
}

static void a_node_is_remembered_from_when_it_was_last_reached(void **state)
{
    struct roster_node nodes[] = {{"\"new\""}, {"a"}};

    (void)state;
    sample_add(db, SAID);
    assert_sql("UPDATE nodes SET spare = 1 WHERE campaign = 2", "");
    assert_sql("UPDATE hcas SET status = 'unused' WHERE node IN (SELECT id FROM nodes WHERE spare)",
               "");
    writer_destroy(sample_start(db));
    assert_done(query_ports_in_use(db, &(struct roster){nodes, 2}, &err), &err);
    assert_int_equal(nodes[0].worked_before.count, 0);
    assert_taken(strings_join(&nodes[1].worked_before, " "), "g1/1");
    assert_taken(strings_join(&nodes[1].judged_before, " "), "g1/1");
    strings_free(&nodes[1].worked_before);
    strings_free(&nodes[1].judged_before);
}

static void a_rerun_gets_its_parents_options_logins_and_failures(void **state)
{
    struct parent p;

    (void)state;
    assert_done(parent_read(db, 1, &p, &err), &err);
    assert_taken(strings_join(&p.options, " "), "rails=1 label=x=y");
    assert_taken(xasprintf("%s@%s:%d %s", p.nodes[0].user, p.nodes[0].host, p.nodes[0].port,
                           p.nodes[0].switch_group),
                 "ann@host-a:2222 leaf1");
    assert_true(p.nodes[1].port == 0 && !p.nodes[0].untested_hcas && p.nodes[1].untested_hcas);
    assert_true(p.pair_count == 1 && p.next_survey == 1 && !p.passed && !p.fleet_findings);
    schema_free(&parent_schema, &p);

    assert_sql("DELETE FROM nodes WHERE name = 'a'", "");
    assert_int_equal(parent_read(db, 1, &p, &err), -1);
    assert_contains(err.text, "has lost nodes of campaign 1");
    schema_free(&parent_schema, &p);
}

static void a_pair_that_a_rerun_never_got_to_is_still_owed(void **state)
{
    char name[] = "n";
    struct roster_node nodes[3] = {{name, name}, {name, name}, {name, name}};
    struct roster_pair pairs[] = {{0, 1}, {0, 2}};
    struct roster roster = {nodes, 3, pairs, 2, UNKNOWN};
    const struct record first_passes[] = {
        {RECORD_PAIR, .pair = {.round = 1, .a = 0, .b = 1}},
        {RECORD_PAIR_END, .pair = {.status = PAIR_PASS}},
    };
    struct writer *writer;
    struct parent p;

    (void)state;
    assert_done(writer_create(db, &(struct campaign_start){1, NULL, &roster, &(struct strings){0}},
                              &writer, &err),
                &err);
    assert_done(writer_store(writer, first_passes, COUNT_OF(first_passes), &err), &err);
    assert_done(parent_read(db, writer_campaign(writer), &p, &err), &err);
    assert_int_equal(p.pair_count, 1);
    assert_int_equal(p.pairs[0].b, p.nodes[2].id);
    schema_free(&parent_schema, &p);
    writer_destroy(writer);
}

static void medians_are_found_by_shape_and_else_by_product(void **state)
{
    struct campaign_rows rows;
    struct trend trend;

    (void)state;
    sample_add(db, "w");
    assert_sql("UPDATE campaigns SET parent = 1 WHERE id = 2;"
               "UPDATE nodes SET facts = '{\"product\":\"X9\"}';"
               "UPDATE nodes SET shape = 'BM.GPU' WHERE name = 'a'; INSERT INTO medians VALUES"
               " (1, 'BM.GPU', 200, 299, 1), (2, 'BM.GPU', 200, 300, 1), (2, 'X9', 200, 250, 1)",
               "");
    assert_done(query_campaign(db, 2, &rows, &err), &err);
    assert_true(rows.nodes[0].hcas->median_gbps == 300 && rows.nodes[1].hcas->median_gbps == 250);
    assert_done(query_fleet_trend(db, 2, rows.nodes, rows.nodes->hcas, &trend, &err), &err);
    assert_true(trend.count == 2 && trend.rows[0].gbps == 299 && trend.rows[1].gbps == 300);
    schema_free(&trend_schema, &trend);
    schema_free(&campaign_rows_schema, &rows);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(the_views_have_the_names_of_the_json_report, enter, leave),
        cmocka_unit_test_setup_teardown(a_campaign_comes_back_whole_and_apart_from_others, enter,
                                        leave),
        cmocka_unit_test_setup_teardown(a_campaign_that_never_ends_claims_nothing, enter, leave),
        cmocka_unit_test_setup_teardown(history_gives_the_latest_matches_oldest_first, enter,
                                        leave),
        cmocka_unit_test_setup_teardown(a_node_is_remembered_from_when_it_was_last_reached, enter,
                                        leave),
        cmocka_unit_test_setup_teardown(a_rerun_gets_its_parents_options_logins_and_failures, enter,
                                        leave),
        cmocka_unit_test_setup_teardown(a_pair_that_a_rerun_never_got_to_is_still_owed, enter,
                                        leave),
        cmocka_unit_test_setup_teardown(medians_are_found_by_shape_and_else_by_product, enter,
                                        leave),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
