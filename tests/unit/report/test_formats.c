#include "tests/unit/db/sample.h"
#include "tests/unit/report/output.h"

#define NASTY "\033]0;x\a\r\n\"\\%s%n\xff\xc2\x9b"

static const struct history_filter of_node = {"a", .limit = 10}, of_campaigns = {.limit = 10};
static struct db *db;

static int enter(void **state)
{
    if (scratch_enter(state) < 0)
        return -1;
    db = sample_open("r.db");
    sample_add(db, NASTY);
    return 0;
}

static int leave(void **state)
{
    db_close(db);
    return scratch_leave(state);
}

static void json_is_valid_and_keeps_whatever_a_node_sent(void **state)
{
    struct report_style style = {FORMAT_JSON, .colour = true};
    json_t *report = output_parse(output_of(db, 1, NULL, style));
    json_t *history = output_parse(output_of(db, 0, &of_node, style));
    const char *note, *evidence, *error, *from, *guid;
    int format;

    (void)state;
    assert_int_equal(
        json_unpack(
            report,
            "{s:i, s:{s:n}, s:[s], s:[{s:[s], s:n}], s:[{s:[{s:s}]}], s:[{s:[{s:s, s:n}]}]}",
            "format", &format, "campaign", "parent", "notes", &note, "findings", "evidence",
            &evidence, "peer", "nodes", "hcas", "guid", &guid, "pairs", "measurements", "from",
            &from, "error"),
        0);
    assert_int_equal(json_unpack(history, "{s:[{}, {}, {s:s}]}", "measurements", "error", &error),
                     0);
    assert_taken(xasprintf("%d %s %s", format, guid, from), "1 g1 a");
    assert_string_equal(note, "\033]0;x\a\r\n\"\\%s%n\xef\xbf\xbd\xc2\x9b");
    assert_string_equal(evidence, note);
    assert_string_equal(error, note);
    json_decref(report);
    json_decref(history);
}

static void assert_harmless(char *text)
{
    assert_null(strpbrk(text, "\033\a\r\xff\x9b"));
    assert_contains(text, "\\x1b]0;x\\x07\\x0d\\x0a\"\\%s%n");
    free(text);
}

static void no_escape_code_reaches_the_text(void **state)
{
    (void)state;
    free(sample_sql("r.db", "UPDATE campaigns SET label = (SELECT text FROM notes)"));
    assert_harmless(output_of(db, 1, NULL, (struct report_style){0}));
    assert_harmless(output_of(db, 1, NULL, (struct report_style){.verbose = true}));
    assert_harmless(output_of(db, 0, &of_node, (struct report_style){0}));
    assert_harmless(output_of(db, 0, &of_campaigns, (struct report_style){0}));
}

static void colour_comes_when_asked_and_changes_nothing_else(void **state)
{
    char *plain = output_of(db, 1, NULL, (struct report_style){0});
    char *coloured = output_of(db, 1, NULL, (struct report_style){.colour = true});

    (void)state;
    assert_contains(coloured, "\033[1;31mFAULT");
    for (char *code; (code = strchr(coloured, '\033'));) {
        const char *after = code + strcspn(code, "m") + 1;

        memmove(code, after, strlen(after) + 1);
    }
    assert_taken(coloured, plain);
    free(plain);
}

/* Every part at its tallest: all statuses, long notes, eight rails with long names, every check. */
static void the_fullest_report_still_fits_one_screen(void **state)
{
    char *said = repeated("caf\xc3\xa9 \033", 200), *text, *valid;

    (void)state;
    sample_add(db, said);
    free(sample_sql(
        "r.db",
        "CREATE TEMP TABLE n AS WITH RECURSIVE n(i) AS (VALUES (1) UNION SELECT i + 1 FROM n WHERE "
        "i < 7) SELECT i FROM n;"
        "UPDATE campaigns SET label = (SELECT text FROM notes WHERE campaign = 2);"
        "INSERT INTO notes SELECT campaign, text FROM notes, n;"
        "INSERT INTO notes SELECT * FROM notes;"
        "INSERT INTO nodes (campaign, name, host, spare, partner) VALUES (2, 'p', 'p', 0, 1);"
        "INSERT INTO obeyed_exclusions SELECT NULL, 2, 'x', NULL, text, 0 FROM notes;"
        "INSERT INTO followups (campaign, origin, outcome, severity, kind, message)"
        " SELECT 2, 1, column1, 'fault', 'slow', text FROM notes,"
        " (VALUES ('fixed'), ('new'), ('still-bad'), ('not-retested'));"
        "INSERT INTO nodes (campaign, name, host, spare, status) VALUES (2, 'd', 'd', 0, "
        "'suspect'), (2, 'e', 'e', 0, 'untested');"
        "INSERT INTO pairs (campaign, round, a, b, retest, status) VALUES (2, 1, 4, 5, 0, "
        "'degraded'), (2, 1, 4, 5, 0, 'unfinished');"
        "INSERT INTO findings SELECT NULL, 2, 1, 'fault', 'slow', 4, a.i, NULL, b.i, '[]', 'a',"
        " NULL FROM n a, n b;"
        "UPDATE hcas SET rail = 'r' WHERE rail IS NULL;"
        "INSERT INTO hcas (id, node, name, label, rail) SELECT 100 + i, 4, i, i, 'mlx5_' || i FROM "
        "n WHERE i < 7;"
        "INSERT INTO ceilings SELECT 100 + i, i, (SELECT text FROM notes WHERE campaign = 2), 0.5"
        " FROM n; UPDATE hcas SET ceiling = 101 + id % 2 * (id - 101) WHERE id > 100;"
        "INSERT INTO measurements (attempt, \"check\", test, status, from_node, from_hca, to_node)"
        " SELECT 2, 'rdma', 'read', 'pass', 4, 100 + i, 5 FROM n WHERE i < 7;"
        "INSERT INTO measurements (attempt, \"check\", test, status, from_node, to_node)"
        " SELECT 2, column1, 't', 'pass', 4, 5 FROM (VALUES ('ping'), ('iperf3'), ('tcp'), "
        "('rdmacm'), ('ucx'))"));
    text = output_of(db, 2, NULL, (struct report_style){0});
    assert_one_screen(text);
    assert_contains(text, " failed: 50 faults");
    assert_contains(text, "\n       and 4");
    assert_contains(text, "did not prove, and other notes (in full with --verbose):\n  - caf");
    assert_contains(text, "\n  - and 11 more: railcheck report 2 --verbose\n");
    assert_contains(text, "\npartner      p\n");
    assert_contains(text, "\nnot retested 32 findings, such as fabric");
    assert_contains(text, "\nexcluded     32 standing exclusions, such as x");
    assert_contains(text, "\nceiling      1 Gb/s (caf");
    assert_contains(text, "\nslowest      a mlx5_0");
    valid = text_valid_utf8(text, strlen(text));
    assert_taken(valid, text);
    free(text);
    free(said);
}

static void a_report_that_cannot_be_written_is_an_error(void **state)
{
    (void)state;
    for (enum format format = FORMAT_TEXT; format_names[format]; format++) {
        FILE *full = fopen("/dev/full", "w");
        struct error err;

        assert_int_equal(report_campaign(db, 1, &(struct report_style){format}, full, &err), -1);
        assert_string_equal(err.text, "cannot write the report: No space left on device");
        fclose(full);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(json_is_valid_and_keeps_whatever_a_node_sent, enter, leave),
        cmocka_unit_test_setup_teardown(no_escape_code_reaches_the_text, enter, leave),
        cmocka_unit_test_setup_teardown(colour_comes_when_asked_and_changes_nothing_else, enter,
                                        leave),
        cmocka_unit_test_setup_teardown(the_fullest_report_still_fits_one_screen, enter, leave),
        cmocka_unit_test_setup_teardown(a_report_that_cannot_be_written_is_an_error, enter, leave),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
