/* What reports make of simulated campaigns: the slowest rails, partners, serials and trends. */
#include "db/trend.h"
#include "tests/sim/expect.h"
#include "tests/sim/stored.h"
#include "tests/unit/report/output.h"

static struct db *db;
static struct campaign_rows rows;
static struct error err;
static void *folder;

static int set_up(void **state)
{
    *state = NULL;
    return scratch_enter(&folder) < 0 ? -1 : db_open("r.db", DB_CREATE, &db, &err);
}

static int tear_down(void **state)
{
    schema_free(&campaign_rows_schema, &rows);
    db_close(db);
    destroy_fleet(state);
    return scratch_leave(&folder);
}

static void run(struct sim *sim, int parent)
{
    schema_free(&campaign_rows_schema, &rows);
    stored_require(query_campaign(db, stored_run(db, sim, parent), &rows, &err), &err);
}

static void assert_shows(enum format format, const char *part)
{
    char *text = output_of(db, rows.campaign.id, NULL, (struct report_style){format});

    assert_contains(text, part);
    free(text);
}

/* "n3 mlx5_1 0.5" for each that is under 0.9 of its median. */
static void assert_slowest(const char *wanted)
{
    struct strings got = {0};

    for (size_t i = 0; i < rows.slowest_count && rows.slowest[i].ratio < 0.9; i++)
        strings_addf(&got, "%s %s %.1f", rows.slowest[i].node, rows.slowest[i].hca,
                     rows.slowest[i].ratio);
    strings_sort(&got);
    assert_joined(&got, wanted);
    strings_free(&got);
}

static void a_slow_card_is_listed_and_its_partners_are_not(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 12, .rails = 2});

    sim_break(sim, 3, 1, FAULT_SLOW);
    sim_break(sim, 8, 0, FAULT_RECEIVES_SLOWLY);
    run(sim, UNKNOWN);
    assert_slowest("n3 mlx5_1 0.5; n8 mlx5_0 0.5");
}

static void a_pass_lists_its_slowest_too(void **state)
{
    run(fleet(state, (struct fleet_spec){.nodes = 6, .rails = 2}), UNKNOWN);
    assert_int_equal(rows.campaign.status, CAMPAIGN_PASS);
    assert_int_equal(rows.slowest_count, 10);
    for (size_t i = 1; i < rows.slowest_count; i++)
        assert_true(rows.slowest[i - 1].ratio <= rows.slowest[i].ratio);
    assert_slowest("");
    assert_shows(FORMAT_TEXT, "\nslowest      n");
}

static void a_slower_link_is_held_against_its_like(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 4, .rails = 3});

    for (size_t n = 0; n < 4; n++) {
        card(sim, n, 2)->ports[0].gbps = 100;
        sim_break(sim, n, 2, FAULT_SLOW);
    }
    run(sim, UNKNOWN);
    assert_true(rows.nodes[0].hcas[2].measured_gbps < 100);
    assert_slowest("");
}

static void a_rerun_keeps_the_median_of_its_parent(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 2, .rails = 1});

    run(sim, UNKNOWN);
    sim = fleet(state, sim->spec);
    *APPEND(sim->roster.medians, sim->roster.median_count) =
        (struct roster_median){NULL, 200, 196, 196};
    sim_break(sim, 0, 0, FAULT_SOMEWHAT_SLOW);
    run(sim, 1);
    assert_slowest("n0 mlx5_0 0.7; n1 mlx5_0 0.7");
}

static void partners_are_not_shown_as_untested(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 3, .rails = 1});
    struct report_style all = {FORMAT_HOSTLIST, .statuses = ~0u};

    sim->roster.nodes[1].partner = sim->roster.nodes[2].partner = true;
    run(sim, UNKNOWN);
    assert_shows(FORMAT_TEXT, "passed: no faults in 1 node (with ");
    assert_shows(FORMAT_TEXT, "\n\ngood         n0\npartner      n");
    assert_shows(FORMAT_JUNIT, "<skipped message=\"served as a partner");
    assert_shows(FORMAT_PROMETHEUS, "railcheck_nodes{status=\"untested\"} 0\n");
    assert_shows(FORMAT_CSV, "\nnode,1,partner,n1,");
    assert_taken(output_of(db, 1, NULL, all), "n0\n");
    assert_int_equal(rows.slowest_count, 1);
}

static void a_finding_has_the_serial_of_its_own_card(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 8, .rails = 2});

    sim_break(sim, 1, 0, FAULT_ABSENT); /* Its other card becomes mlx5_0. */
    sim_break(sim, 4, 1, FAULT_DEAD);
    set_text(&card(sim, 1, 0)->serial, "innocent");
    set_text(&card(sim, 4, 0)->serial, "innocent");
    set_text(&card(sim, 4, 1)->serial, "MT41");
    set_text(&sim->nodes[4].report.facts.serial, "N4");
    set_text(&sim->nodes[4].report.facts.hostname, "four");
    run(sim, UNKNOWN);
    assert_int_equal(rows.findings[0].kind, FINDING_MISSING);
    assert_null(rows.findings[0].serial);
    assert_null(rows.findings[0].pci);
    assert_string_equal(rows.nodes[4].hostname, "four");
    assert_string_equal(rows.findings[1].pci, "0000:1a:00.0");
    assert_string_equal(rows.findings[1].serial, "MT41");
    assert_string_equal(rows.findings[1].node_serial, "N4");
}

static void a_failure_on_warnings_fails_their_nodes_in_junit(void **state)
{
    struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 4, .rails = 1});

    for (size_t n = 0; n < 4; n++)
        set_text(&card(sim, n, 0)->firmware, n == 2 ? "1.0" : "2.0");
    sim->settings.fail_on = SEVERITY_WARNING;
    run(sim, UNKNOWN);
    assert_shows(FORMAT_JUNIT, "name=\"n2\" time=\"0\">\n      <failure type=\"mismatch\"");
    assert_shows(FORMAT_JUNIT, "failures=\"4\" errors=\"0\"");
}

static void a_trend_is_of_one_card_and_ends_at_the_report(void **state)
{
    static const enum fault faults[] = {FAULT_NONE, FAULT_NONE, FAULT_SLOW, FAULT_DEAD, FAULT_NONE};
    struct strings got = {0};
    struct trend trend;

    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        struct sim *sim = fleet(state, (struct fleet_spec){.nodes = 6, .rails = 2});

        set_text(&card(sim, 2, 1)->node_guid, i ? "b83f:d203:0:2" : "b83f:d203:0:1");
        sim_break(sim, 2, 1, faults[i]);
        run(sim, UNKNOWN);
    }
    stored_require(query_card_trend(db, 4, &rows.nodes[2], &rows.nodes[2].hcas[1], &trend, &err),
                   &err);
    for (size_t i = 0; i < trend.count; i++)
        strings_addf(&got, "%d %.1f", trend.rows[i].campaign, trend.rows[i].gbps / 195);
    assert_joined(&got, "2 1.0; 3 0.5; 4 0.0");
    strings_free(&got);
    schema_free(&trend_schema, &trend);
}

#define STORED_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        STORED_TEST(a_slow_card_is_listed_and_its_partners_are_not),
        STORED_TEST(a_pass_lists_its_slowest_too),
        STORED_TEST(a_slower_link_is_held_against_its_like),
        STORED_TEST(a_rerun_keeps_the_median_of_its_parent),
        STORED_TEST(partners_are_not_shown_as_untested),
        STORED_TEST(a_finding_has_the_serial_of_its_own_card),
        STORED_TEST(a_failure_on_warnings_fails_their_nodes_in_junit),
        STORED_TEST(a_trend_is_of_one_card_and_ends_at_the_report),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
