/* What the text and the page make of long IDs, of many warnings, and of TCP's history. */
#include "tests/sim/stored.h"
#include "tests/unit/db/sample.h"
#include "tests/unit/report/output.h"

#define OCID "ocid1.instance.oc1.phx.anyhqljrexampleexampleexampleexampleexampleexampleexample"
#define AZURE                                                                                      \
    "/subscriptions/0b1f6471-1bf0-4dda-aec3-111122223333/resourceGroups/hpc/providers/"            \
    "Microsoft.Compute/virtualMachines/vm"

static struct db *db;
static struct sim *sim;
static char *text;
static int campaign;

static int enter(void **state)
{
    if (scratch_enter(state) < 0)
        return -1;
    db = sample_open("r.db");
    return 0;
}

static int leave(void **state)
{
    free(text);
    sim_destroy(sim);
    text = NULL;
    sim = NULL;
    db_close(db);
    return scratch_leave(state);
}

/* Node N has the ID STEM N END, and the name hostN. */
static void make_fleet(size_t nodes, const char *stem, const char *end)
{
    sim_destroy(sim);
    sim = sim_create((struct fleet_spec){.nodes = nodes, .rails = 2, .networks = true});
    for (size_t i = 0; i < nodes; i++) {
        free(sim->roster.nodes[i].id);
        sim->roster.nodes[i].id = xasprintf("%s%zu%s", stem, i, end);
        sim->roster.nodes[i].name = xasprintf("host%zu", i);
    }
}

static void run(void)
{
    campaign = stored_run(db, sim, UNKNOWN);
}

static void show(enum format format, bool verbose)
{
    free(text);
    text = output_of(db, campaign, NULL, (struct report_style){format, verbose});
}

static size_t count(const char *part)
{
    size_t found = 0;

    for (const char *at = text; (at = strstr(at, part)); at++)
        found++;
    return found;
}

static void change(const char *sql)
{
    free(sample_sql("r.db", sql));
}

static void people_get_names_with_each_id_once_and_programs_get_ids(void **state)
{
    (void)state;
    for (int i = 0; i < 2; i++) {
        make_fleet(4, OCID, "aq");
        sim_break(sim, 2, 1, FAULT_IP_ONLY);
        run();
    }
    for (int verbose = 0; verbose < 2; verbose++) {
        show(FORMAT_TEXT, verbose);
        assert_contains(text, "FAULT  host2 mlx5_1  carries no traffic\n");
        assert_contains(text, "good         host[0-1,3]\n");
        assert_contains(text, "\nhost2  " OCID "2aq\n");
        assert_int_equal(count("ocid1"), 4);
    }
    show(FORMAT_TEXT, false);
    assert_one_screen(text);
    show(FORMAT_HTML, false);
    assert_contains(text, "<th>host2<td class=id>" OCID "2aq\n");
    assert_contains(text, "This card in Gb/s");
    assert_int_equal(count("ocid1"), 4);
    show(FORMAT_JUNIT, false);
    assert_int_equal(count("host"), count("host memory"));
    show(FORMAT_HOSTLIST, false);
    assert_string_equal(text, OCID "2aq\n");
}

static void ids_in_sentences_and_folded_lists_become_names(void **state)
{
    (void)state;
    make_fleet(12, AZURE, "");
    sim_break(sim, 10, 1, FAULT_IP_ONLY);
    run();
    change("DELETE FROM notes; INSERT INTO notes VALUES"
           " (1, 'on " AZURE "[1-3,10] (as " AZURE "1:mlx5_0), " AZURE "11.')");
    show(FORMAT_TEXT, false);
    assert_contains(text, "  - on host[1-3,10] (as host1:mlx5_0), host11.\n");
    assert_contains(text, "IDs (for all: railcheck report 1 --verbose):\nhost10  " AZURE "10\n");
    assert_int_equal(count("/subscriptions"), 1);
    show(FORMAT_TEXT, true);
    assert_int_equal(count("/subscriptions"), 12);
}

static void a_name_that_two_nodes_share_is_not_used(void **state)
{
    (void)state;
    make_fleet(4, OCID, "aq");
    sim->roster.nodes[3].name[strlen("host")] = '2';
    sim_break(sim, 2, 1, FAULT_IP_ONLY);
    run();
    change("UPDATE notes SET text = 'it was the same on " OCID "3aq'");
    show(FORMAT_TEXT, true);
    assert_contains(text, "FAULT  " OCID "2aq mlx5_1");
    assert_contains(text, "the same on\n    " OCID "3aq\n");
    assert_int_equal(count("host2"), 0);
}

static void add_warning(const char *node, int hca, const char *message)
{
    char *sql = xasprintf("INSERT INTO findings (campaign, verdict, severity, kind, node, hca,"
                          " message, evidence, advice) VALUES (1, 0, 'warning', 'fabric', %s,"
                          " 'mlx5_%d', '%s', '[\"seen on %d\"]', 'look')",
                          node, hca, message, hca);

    change(sql);
    free(sql);
}

static void warnings_that_differ_only_in_their_hca_are_one(void **state)
{
    (void)state;
    make_fleet(4, "n", "");
    run();
    for (int hca = 7; hca <= 9; hca++)
        add_warning("NULL", hca, "is down");
    add_warning("1", 0, "is odd");
    add_warning("1", 1, "is odd");
    add_warning("2", 2, "is odd");
    show(FORMAT_TEXT, false);
    assert_contains(text, "WARN   fabric mlx5_[7-9]  is down\n       mlx5_7: seen on 7\n");
    assert_contains(text, "WARN   n0 mlx5_[0-1]  is odd\n");
    assert_contains(text, "WARN   n1 mlx5_2  is odd\n");
    assert_int_equal(count("WARN"), 3);
    show(FORMAT_HTML, false);
    assert_contains(text, "<p>On <b>mlx5_9</b>:</p><ul><li>seen on 9");
    show(FORMAT_TEXT, true);
    assert_int_equal(count("WARN"), 6);
}

/* The lines of its faults. The caller frees them. */
static char *faults_shown(void)
{
    const char *start, *end;

    show(FORMAT_TEXT, false);
    assert_one_screen(text);
    start = strstr(text, "FAULT");
    assert_non_null(start);
    for (end = start; text_starts_with(end, "FAULT") ||
                      (text_starts_with(end, "       ") && !text_starts_with(end, "       and "));)
        end += strcspn(end, "\n") + 1;
    return xstrndup(start, (size_t)(end - start));
}

static void assert_has_lines(const char *all, char *lines)
{
    for (char *line; (line = strsep(&lines, "\n"));)
        assert_contains(all, line);
}

static void warnings_take_no_line_from_faults(void **state)
{
    (void)state;
    for (size_t faults = 1; faults <= 6; faults++) {
        char *before, *after, *sql;

        make_fleet(16, "n", "");
        for (size_t i = 0; i < faults; i++)
            sim_break(sim, 2 * i, i % 2,
                      (enum fault[]){FAULT_IP_ONLY, FAULT_SLOW, FAULT_CORRUPT}[i % 3]);
        run();
        before = faults_shown();
        sql = xasprintf("INSERT INTO findings (campaign, verdict, severity, kind, node, message,"
                        " evidence, advice) SELECT campaign, 0, 'warning', 'mismatch', id,"
                        " 'is odd ' || id, '[\"seen\"]', 'look' FROM nodes WHERE campaign = %d",
                        campaign);
        change(sql);
        after = faults_shown();
        assert_contains(text, " more: railcheck report ");
        assert_has_lines(after, before);
        free(sql);
        free(before);
        free(after);
    }
}

static void two_long_faults_keep_their_evidence_among_warnings_and_notes(void **state)
{
    (void)state;
    make_fleet(8, "n", "");
    sim_break(sim, 1, 0, FAULT_IP_ONLY);
    sim_break(sim, 4, 1, FAULT_SLOW);
    run();
    change("UPDATE findings SET advice = 'mend it', evidence = json_array(printf('%.270c', 'a'),"
           " printf('%.270c', 'b'), printf('%.180c', 'c'));"
           "INSERT INTO notes SELECT 1, 'a note' FROM nodes LIMIT 4");
    add_warning("NULL", 7, "is down");
    add_warning("NULL", 8, "is odd");
    show(FORMAT_TEXT, false);
    assert_one_screen(text);
    assert_int_equal(count("next: mend it"), 2);
}

static void the_page_charts_iperf3_also_across_fresh_instances(void **state)
{
    (void)state;
    for (size_t i = 0; i < 3; i++) {
        make_fleet(2, i ? "n" : "old", "");
        sim->roster.nodes[0].shape = xstrdup("BM.Optimized3.36");
        run();
    }
    change("UPDATE measurements SET gbps = (SELECT 60 - 10 * p.campaign FROM attempts t"
           " JOIN pairs p ON p.id = t.pair WHERE t.id = attempt) WHERE \"check\" = 'iperf3';"
           "UPDATE nodes SET machine = 7 + id WHERE campaign = 1");
    show(FORMAT_HTML, false);
    assert_contains(text, "that share a node with this one");
    assert_int_equal(count("Median tcp"), 0);
    assert_contains(strstr(text, "Median iperf3"), "y=10>40</text><text x=16 y=111>#2<");
    assert_contains(strstr(text, "Median iperf3"), "y=30>30</text><text x=48 y=111>#3<");
    change("UPDATE measurements SET \"check\" = 'tcp' WHERE \"check\" = 'iperf3'");
    campaign = 2;
    show(FORMAT_HTML, false);
    assert_contains(text, "on nodes of this shape");
    assert_contains(strstr(text, "Median tcp"), "y=10>50</text><text x=16 y=111>#1<");
}

static void pairs_are_not_called_skipped_where_no_traffic_was_asked_for(void **state)
{
    (void)state;
    make_fleet(2, "n", "");
    sim->settings.checks = 1u << CHECK_LINKS;
    run();
    change("INSERT INTO settings VALUES (1, 'checks', '[\"links\"]', 0)");
    show(FORMAT_TEXT, true);
    assert_int_equal(count("in common"), 0);
}

#define TEST(test) cmocka_unit_test_setup_teardown(test, enter, leave)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(people_get_names_with_each_id_once_and_programs_get_ids),
        TEST(ids_in_sentences_and_folded_lists_become_names),
        TEST(a_name_that_two_nodes_share_is_not_used),
        TEST(warnings_that_differ_only_in_their_hca_are_one),
        TEST(warnings_take_no_line_from_faults),
        TEST(two_long_faults_keep_their_evidence_among_warnings_and_notes),
        TEST(the_page_charts_iperf3_also_across_fresh_instances),
        TEST(pairs_are_not_called_skipped_where_no_traffic_was_asked_for),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
