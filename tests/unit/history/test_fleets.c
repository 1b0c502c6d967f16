/* A baseline's figures, and campaigns as fleets. */
#include <math.h>

#include "history/fleets.h"
#include "history/report_file.h"
#include "report/report.h"
#include "tests/unit/history/nights.h"

#define FAULTS "SELECT message FROM v_findings WHERE kind = 'mismatch' AND severity = 'fault'"
#define NOTES "SELECT text FROM notes WHERE text LIKE 'not held against the baseline%'"

static struct error err;
static struct fleet_summary earlier;

static int leave(void **state)
{
    summary_free(&earlier);
    return nights_leave(state);
}

#define FLEET_TEST(test) cmocka_unit_test_setup_teardown(test, nights_enter, leave)

static void read_report(int campaign, struct fleet_summary *out)
{
    FILE *file = fopen("old.json", "w");

    assert_done(
        report_campaign(night.db, campaign, &(struct report_style){FORMAT_JSON}, file, &err), &err);
    fclose(file);
    assert_done(report_file_read("old.json", out, &err), &err);
}

/* A healthy campaign, and then the start of one that has its report as the baseline. */
static void begin_with_baseline(void)
{
    nights_pass(1, 2, 2);
    read_report(1, &earlier);
    night_begin(2, 2);
    night.sim->settings.baseline.summary = &earlier;
}

static void set_paces(size_t link, double pace)
{
    night.pace[0][link] = night.pace[1][link] = pace;
}

static void scale_earlier(enum test test, enum direction direction, double factor)
{
    for (size_t n = 0; n < earlier.node_count; n++)
        for (size_t i = 0; i < earlier.nodes[n].figure_count; i++)
            if (earlier.nodes[n].figures[i].test == test)
                earlier.nodes[n].figures[i].best[direction] *= factor;
}

static void a_fall_within_the_ratio_passes(void **state)
{
    (void)state;
    begin_with_baseline();
    set_paces(OFF_RAILS, 0.76);
    night_run();
    assert_int_equal(night.status, CAMPAIGN_PASS);
    assert_sql(NOTES, "");
}

static void each_figure_under_the_ratio_is_a_fault(void **state)
{
    (void)state;
    begin_with_baseline();
    set_paces(0, 0.5);
    set_paces(1, 0.5);
    set_paces(OFF_RAILS, 0.74);
    night_run();
    assert_int_equal(night.status, CAMPAIGN_FAIL);
    assert_sql("SELECT status FROM v_campaigns", "pass; fail");
    assert_sql("SELECT substr(message, 1, instr(message, ' has')) FROM (" FAULTS ")",
               "rdma read over 200G rails ; rdma write over 200G rails ; "
               "iperf3 over the primary network ");
}

static void latency_has_a_wider_margin(void **state)
{
    const double limit_us = 2 / (0.75 * 0.75) + 1;

    (void)state;
    for (int over = 0; over < 2; over++) {
        struct fleet_summary later;
        struct fleet_difference d;
        size_t fallen = 0;

        nights_pass(1, 2, 1);
        read_report(1, &earlier);
        read_report(1, &later);
        for (size_t n = 0; n < 2; n++) {
            struct summary_node *nodes[] = {&earlier.nodes[n], &later.nodes[n]};

            for (size_t side = 0; side < 2; side++) {
                double us = side ? limit_us + (over ? 0.01 : -0.01) : 2;

                nodes[side]->figures[0] =
                    (struct summary_figure){TEST_TAG_LAT, OVER_PRIMARY, .best = {us, NAN}};
            }
        }
        fleets_compare(&earlier, &later, 0.75, &(struct strings){0}, &d);
        for (size_t i = 0; i < d.figure_count; i++)
            fallen += d.figures[i].fallen;
        assert_int_equal(fallen, over);
        schema_free(&fleet_difference_schema, &d);
        summary_free(&later);
        summary_free(&earlier);
    }
}

static void a_latency_that_has_risen_is_a_fault(void **state)
{
    (void)state;
    begin_with_baseline();
    scale_earlier(TEST_LATENCY, DIRECTION_SENT, 0.1);
    scale_earlier(TEST_LATENCY, DIRECTION_RECEIVED, 0.1);
    night_run();
    assert_int_equal(night.status, CAMPAIGN_FAIL);
    assert_sql("SELECT message LIKE 'rdma latency over 200G rails % us, not %' FROM (" FAULTS ")",
               "1");
}

static void congested_figures_prove_nothing(void **state)
{
    char *notes;

    (void)state;
    begin_with_baseline();
    set_paces(OFF_RAILS, 0.5);
    night.figures = "{\"congested\": true}";
    night_run();
    assert_int_equal(night.status, CAMPAIGN_INCOMPLETE);
    assert_sql(FAULTS, "");
    notes = sample_sql("r.db", NOTES);
    assert_contains(notes, "no figure was free of congestion: rdma read over 200G rails;");
    free(notes);
}

static void a_figure_that_was_not_measured_is_a_note(void **state)
{
    (void)state;
    begin_with_baseline();
    night.sim->settings.checks = 1u << CHECK_RDMA;
    night_run();
    assert_int_equal(night.status, CAMPAIGN_PASS);
    assert_sql(NOTES, "not held against the baseline, as this campaign has no such figure: iperf3 "
                      "over the primary network");
}

static double median_of(int campaign, enum test test, bool from_report)
{
    struct fleet_summary summary;
    struct fleet_difference d;
    double median = NAN;

    if (from_report)
        read_report(campaign, &summary);
    else
        assert_done(summary_of_campaign(night.db, campaign, &summary, &err), &err);
    fleets_compare(&summary, &summary, 0.75, &(struct strings){0}, &d);
    assert_int_equal(d.change_count, 0);
    for (size_t i = 0; i < d.figure_count; i++)
        if (d.figures[i].measured == test)
            median = d.figures[i].after;
    schema_free(&fleet_difference_schema, &d);
    summary_free(&summary);
    return median;
}

static void assert_median(enum test test, double wanted)
{
    for (int from_report = 0; from_report < 2; from_report++) {
        double median = median_of(1, test, from_report);

        assert_true(isnan(wanted) ? isnan(median) : median == wanted);
    }
}

static void a_link_counts_in_its_worse_direction_and_only_under_load_over_a_cable(void **state)
{
    (void)state;
    nights_pass(1, 2, 1);
    assert_sql("UPDATE measurements SET gbps = 100 * from_node WHERE test IN ('read', 'write')",
               "");
    assert_median(TEST_READ, 100);
    assert_sql("UPDATE measurements SET to_node = from_node WHERE test = 'read'", "");
    assert_median(TEST_READ, NAN);
    assert_median(TEST_WRITE, 100);
    assert_sql("UPDATE pairs SET alone = 1", "");
    assert_median(TEST_WRITE, NAN);
}

static void a_tool_that_has_gone_is_a_change_of_the_image(void **state)
{
    struct fleet_summary later;
    struct fleet_difference d;

    (void)state;
    for (int gone = 0; gone < 2; gone++) {
        night_begin(2, 1);
        for (size_t n = 0; n < 2; n++) {
            struct tool_results *all = &night.sim->nodes[n].report.tools;

            *APPEND(all->tools, all->tool_count) =
                (struct tool_result){.name = xstrdup("mst"),
                                     .status = gone ? TOOL_SKIPPED : TOOL_PASS,
                                     .reason = gone ? TOOL_NOT_INSTALLED : TOOL_NO_REASON};
        }
        night_run();
    }
    read_report(1, &earlier);
    assert_done(summary_of_campaign(night.db, 2, &later, &err), &err);
    fleets_compare(&earlier, &later, 0.75, &(struct strings){0}, &d);
    assert_int_equal(d.change_count, 1);
    assert_string_equal(d.changes->after, "not installed");
    schema_free(&fleet_difference_schema, &d);
    summary_free(&later);
}

static void the_next_campaign_undoes_one_kind_of_change(void **state)
{
    static const struct {
        bool same_machines;
        unsigned headings;
        const char *start;
    } cases[] = {
        {false, 1 << HEADING_IMAGE | 1 << HEADING_OPTIONS, "with the earlier one's options"},
        {false, 1 << HEADING_IMAGE | 1 << HEADING_HARDWARE, "earlier image on the later machines"},
        {true, 1 << HEADING_IMAGE | 1 << HEADING_NETWORK, "earlier image on these machines"},
        {false, 1 << HEADING_HARDWARE, "this image on machines like the earlier ones"},
        {true, 1 << HEADING_HARDWARE | 1 << HEADING_NETWORK, "changed in the hardware"},
        {true, 1 << HEADING_NETWORK, "changed in the network"},
        {true, 0, "at another time"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct fleet_change changes[HEADING_COUNT];
        struct fleet_difference d = {.same_machines = cases[i].same_machines, .changes = changes};

        for (enum heading heading = 0; heading < HEADING_COUNT; heading++)
            if (cases[i].headings >> heading & 1)
                changes[d.change_count++] = (struct fleet_change){heading};
        assert_contains(fleets_next_campaign(&d), cases[i].start);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FLEET_TEST(a_fall_within_the_ratio_passes),
        FLEET_TEST(each_figure_under_the_ratio_is_a_fault),
        FLEET_TEST(latency_has_a_wider_margin),
        FLEET_TEST(a_latency_that_has_risen_is_a_fault),
        FLEET_TEST(congested_figures_prove_nothing),
        FLEET_TEST(a_figure_that_was_not_measured_is_a_note),
        FLEET_TEST(a_link_counts_in_its_worse_direction_and_only_under_load_over_a_cable),
        FLEET_TEST(a_tool_that_has_gone_is_a_change_of_the_image),
        cmocka_unit_test(the_next_campaign_undoes_one_kind_of_change),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
