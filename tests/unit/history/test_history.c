/* The answers of `history` and `diff`. */
#include "common/file.h"
#include "history/diff.h"
#include "report/diff.h"
#include "report/history.h"
#include "tests/unit/history/nights.h"

#define NEW_GUID "b83f:0000:0009:0009"

static struct error err;

/* Of the filter, or with `before` the diff from that campaign to the next. The caller frees it. */
static char *answer(struct history_filter filter, int before, enum format format)
{
    const struct report_style style = {format};
    struct difference difference;
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);

    filter.limit = filter.limit ? filter.limit : 1000;
    if (before) {
        assert_done(diff_campaigns(night.db, before, before + 1, &difference, &err), &err);
        assert_done(diff_write(&difference, &style, out, &err), &err);
        difference_free(&difference);
    } else {
        assert_done(history_write(night.db, &filter, &style, out, &(bool){false}, &err), &err);
    }
    fclose(out);
    return text;
}

static void assert_answer(struct history_filter filter, enum format format, const char *part)
{
    char *text = answer(filter, 0, format);

    assert_contains(text, part);
    free(text);
}

static void assert_diff(int before, enum format format, const char *part)
{
    char *text = answer((struct history_filter){0}, before, format);

    assert_contains(text, part);
    free(text);
}

static void add_campaign(void *campaigns, const struct measurement_view *m)
{
    char number[16];

    snprintf(number, sizeof number, "%d", m->campaign);
    if (!strings_contain(campaigns, number))
        strings_add(campaigns, number);
}

/* "1 2 4": the campaigns whose measurements match. */
static void assert_campaigns(struct history_filter filter, const char *wanted)
{
    struct strings got = {0};

    filter.limit = 1000;
    assert_done(query_stream_history(night.db, &filter, add_campaign, &got, &err), &err);
    assert_taken(strings_join(&got, " "), wanted);
    strings_free(&got);
}

static void a_renamed_card_stays_itself_and_a_replaced_one_starts_afresh(void **state)
{
    (void)state;
    nights_pass(1, 4, 3);
    night_begin(4, 3);
    set_text(&card(night.sim, 1, 1)->name, "ib7");
    set_text(&night.sim->roster.nodes[1].id, "gpu7");
    set_text(&card(night.sim, 2, 0)->node_guid, NEW_GUID);
    night_run();
    assert_campaigns((struct history_filter){"gpu7", "ib7"}, "1 2");
    assert_campaigns((struct history_filter){"n1", "mlx5_1"}, "1 2");
    assert_campaigns((struct history_filter){"gpu7"}, "1 2");
    assert_campaigns((struct history_filter){"n2"}, "1 2");
    assert_campaigns((struct history_filter){"n2", "mlx5_0"}, "2");
    assert_campaigns((struct history_filter){NULL, "b83f:0000:0002:0000"}, "1");
    assert_campaigns((struct history_filter){"nobody"}, "");
    assert_answer((struct history_filter){"n2", "mlx5_0"}, FORMAT_TEXT,
                  "Until campaign 1, mlx5_0 was another card; its history is under --hca "
                  "b83f:0000:0002:0000");
}

static void a_card_that_moves_does_not_take_its_node_along(void **state)
{
    (void)state;
    nights_pass(1, 4, 3);
    night_begin(4, 3);
    set_text(&card(night.sim, 0, 0)->node_guid, "b83f:0000:0003:0000");
    set_text(&card(night.sim, 3, 0)->node_guid, NEW_GUID);
    night_run();
    assert_sql("SELECT count(DISTINCT machine), count(DISTINCT machine || name) FROM nodes", "4|4");
    assert_answer((struct history_filter){"n0", "mlx5_0", 1u << CHECK_RDMA}, FORMAT_CSV,
                  ",n3,mlx5_0,");
}

static void every_filter_narrows(void **state)
{
    (void)state;
    nights_pass(2, 4, 1);
    night_begin(4, 1);
    sim_break(night.sim, 1, 0, FAULT_DEAD);
    night_run();
    assert_sql("UPDATE campaigns SET started = id * 100, finished = id * 100 + 9, label = id % 2;"
               "UPDATE measurements SET time = 5 + 100 *"
               " (SELECT campaign FROM nodes WHERE id = from_node)",
               "");
    for (int by_node = 0; by_node < 2; by_node++) {
        struct history_filter f = {by_node ? "n1" : NULL, "mlx5_0"}, g;

        g = f, g.status = "fail";
        assert_campaigns(g, "3");
        g = f, g.label = "1";
        assert_campaigns(g, "1 3");
        g = f, g.since = g.until = "", g.since_s = 205, g.until_s = 304;
        assert_campaigns(g, "2");
        g = f, g.checks = 1u << CHECK_IPERF3;
        assert_campaigns(g, "");
    }
    assert_answer(
        (struct history_filter){.status = "pass", .label = "1", .since = "", .since_s = 101},
        FORMAT_TEXT, "No such campaigns");
    assert_answer((struct history_filter){.status = "pass", .limit = 1}, FORMAT_CSV,
                  "warnings\n2,");
}

static void the_trend_shows_when_a_card_began_to_go_bad(void **state)
{
    static const double paces[] = {1, 1, 1, 0.75, 0.5, 0};
    char *text;

    (void)state;
    setenv("LC_ALL", "C", 1);
    for (size_t i = 0; i < COUNT_OF(paces); i++) {
        night_begin(4, 2);
        night.pace[1][1] = paces[i];
        sim_break(night.sim, 1, 1, paces[i] ? FAULT_NONE : FAULT_DEAD);
        night_run();
    }
    text = answer((struct history_filter){"n1", .checks = 1u << CHECK_RDMA, .limit = 1}, 0,
                  FORMAT_TEXT);
    assert_contains(text, "rdma mlx5_0       888888  best");
    assert_contains(text, "rdma mlx5_1       88864x  best");
    assert_contains(text, "Gb/s since campaign 4 (");
    assert_contains(text, "failing since");
    free(text);
    setenv("LC_ALL", "C.UTF-8", 1);
    assert_answer((struct history_filter){"n1", "mlx5_1"}, FORMAT_TEXT, "\u2588\u2586\u2584x");
    text = answer((struct history_filter){"n0", "mlx5_1"}, 0, FORMAT_TEXT);
    assert_null(strstr(text, "since"));
    free(text);
}

static void the_ranking_tells_a_steady_fault_from_one_that_comes_and_goes(void **state)
{
    const struct history_filter worst = {.worst = true};
    char *text;

    (void)state;
    nights_pass(1, 8, 2);
    assert_answer(worst, FORMAT_TEXT, "No node has been bad");
    for (int i = 0; i < 3; i++) {
        night_begin(8, 2);
        sim_break(night.sim, 5, 0, FAULT_DEAD);
        sim_break(night.sim, 2, 1, i == 1 ? FAULT_NONE : FAULT_SLOW);
        night_run();
    }
    assert_sql("UPDATE campaigns SET started = id", "");
    text = answer(worst, 0, FORMAT_CSV);
    assert_taken(text,
                 "node,hca,guid,campaigns,bad,suspect,flukes,relapses,flaky,last_trouble,status\n"
                 "n5,,,4,3,0,0,0,false,1970-01-01T00:00:04Z,bad\n"
                 "n2,,,4,2,0,0,1,true,1970-01-01T00:00:04Z,bad\n"
                 "n5,mlx5_0,b83f:0000:0005:0000,4,3,0,0,0,false,1970-01-01T00:00:04Z,bad\n"
                 "n2,mlx5_1,b83f:0000:0002:0001,4,2,0,0,1,true,1970-01-01T00:00:04Z,bad\n");
    assert_answer((struct history_filter){"n2", .worst = true, .since = "", .since_s = 3},
                  FORMAT_CSV, "status\nn2,,,2,1,0,0,0,false");
}

static void a_diff_shows_findings_hardware_and_figures_beyond_noise(void **state)
{
    char *text;

    (void)state;
    night_begin(6, 2);
    sim_break(night.sim, 1, 0, FAULT_DEAD);
    card(night.sim, 3, 0)->ports->switch_port = xstrdup("swp1");
    night.sim->nodes[3].report.facts.gpudirect.iommu = IOMMU_PASSTHROUGH;
    night_run();
    night_begin(6, 2);
    card(night.sim, 3, 0)->ports->switch_port = xstrdup("swp2");
    night.sim->nodes[3].report.facts.gpudirect.iommu = IOMMU_TRANSLATING;
    night.noise = 0.05;
    night.pace[4][1] = 0.8;
    sim_break(night.sim, 2, 0, FAULT_CORRUPT);
    set_text(&card(night.sim, 1, 0)->node_guid, NEW_GUID);
    set_text(&night.sim->roster.nodes[5].id, "=gpu7");
    for (size_t n = 0; n < 6; n++)
        set_text(&night.sim->nodes[n].report.facts.kernel, "6.8\033[2J");
    night_run();
    assert_diff(1, FORMAT_CSV, "finding,n1,mlx5_0,no-traffic,fault,fixed\n");
    assert_diff(1, FORMAT_CSV, "finding,n2,mlx5_0,corrupt,,new\n");
    assert_diff(1, FORMAT_CSV, "change,n1,mlx5_0,card,b83f:0000:0001:0000," NEW_GUID "\n");
    assert_diff(1, FORMAT_CSV, "change,'=gpu7,,name,n5,'=gpu7\n");
    assert_diff(1, FORMAT_CSV, "change,n3,mlx5_0,switch port,swp1,swp2\n");
    assert_diff(1, FORMAT_CSV, "change,n3,,IOMMU translation,off,on\n");
    assert_diff(1, FORMAT_TEXT, "n[0-4]");
    assert_diff(1, FORMAT_TEXT, "6.8\\x1b[2J");
    text = answer((struct history_filter){0}, 1, FORMAT_CSV);
    assert_contains(text, "figure,n4,mlx5_1,\"rdma read, sent\"");
    for (const char *row = text; (row = strstr(row, "\nfigure,")); row++)
        assert_true(text_starts_with(row, "\nfigure,n4,mlx5_1,"));
    free(text);
}

static void the_five_queries_of_the_manual_have_answers(void **state)
{
    static const char *const answers[] = {"n1|mlx5_1|", "n1|mlx5_1|b83f:0000:0001:0001|1",
                                          "28.40|1", "|mlx5_1|", "n1|mlx5_1|ticket 7"};
    struct buffer page = {0};
    size_t count = 0;

    (void)state;
    nights_pass(1, 4, 2);
    night_begin(4, 2);
    sim_break(night.sim, 1, 1, FAULT_SLOW);
    set_text(&card(night.sim, 3, 0)->firmware, "28.40");
    night_run();
    night_exclude("n1", "mlx5_1");
    assert_done(file_read(MANUAL, 1 << 20, &page, &err), &err);
    for (const char *at = page.data; (at = strstr(at, "```sql\n")); count++) {
        char *sql, *got;

        at += strlen("```sql\n");
        sql = xstrndup(at, strcspn(at, "`"));
        got = sample_sql("r.db", sql);
        assert_contains(got, answers[count % COUNT_OF(answers)]);
        free(got);
        free(sql);
    }
    assert_int_equal(count, COUNT_OF(answers));
    buffer_free(&page);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        NIGHT_TEST(a_renamed_card_stays_itself_and_a_replaced_one_starts_afresh),
        NIGHT_TEST(a_card_that_moves_does_not_take_its_node_along),
        NIGHT_TEST(every_filter_narrows),
        NIGHT_TEST(the_trend_shows_when_a_card_began_to_go_bad),
        NIGHT_TEST(the_ranking_tells_a_steady_fault_from_one_that_comes_and_goes),
        NIGHT_TEST(a_diff_shows_findings_hardware_and_figures_beyond_noise),
        NIGHT_TEST(the_five_queries_of_the_manual_have_answers),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
