/* Files of the first release, files that cannot be written, and files on other machines. */
#include <linux/magic.h>
#include <math.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/wait.h>

#include "common/file.h"
#include "db/history.h"
#include "db/nodes.h"
#include "protocol/ip.h"
#include "tests/unit/db/sample.h"

enum {
    NOBODY = 65534,
    OLD_MEASUREMENTS = 110, /* of instance1 in the released file */
};

static struct error err;
static long file_system = EXT4_SUPER_MAGIC;

/* Stands in for libc's, since a test cannot mount NFS. */
int statfs(const char *file, struct statfs *buf)
{
    (void)file;
    *buf = (struct statfs){.f_type = file_system};
    return 0;
}

static void run_script(const char *path, const char *script)
{
    struct buffer text = {0};

    assert_done(file_read(script, 1 << 20, &text, &err), &err);
    free(sample_sql(path, text.data));
    buffer_free(&text);
}

static void count_measurement(void *count, const struct measurement_view *m)
{
    (void)m;
    ++*(size_t *)count;
}

static size_t count_history(struct db *db, char *node)
{
    size_t count = 0;

    assert_done(query_stream_history(db, &(struct history_filter){node, .limit = 9999},
                                     count_measurement, &count, &err),
                &err);
    return count;
}

static void a_new_file_starts_as_the_release_made_it(void **state)
{
    static const char layout[] =
        "SELECT m.type, m.name, c.* FROM sqlite_master m LEFT JOIN pragma_table_info(m.name) c"
        " ORDER BY m.name, c.cid;"
        "SELECT name, sql FROM sqlite_master WHERE type != 'table' ORDER BY name;"
        "SELECT m.name, k.* FROM sqlite_master m, pragma_foreign_key_list(m.name) k ORDER BY 1, 2";
    char *released;

    (void)state;
    run_script("released.db", RELEASED);
    run_script("new.db", SCHEMA_3);
    released = sample_sql("released.db", layout);
    assert_taken(sample_sql("new.db", layout), released);
    free(released);
}

static void a_file_of_format_3_opens_and_its_history_goes_on(void **state)
{
    struct node_facts facts;
    struct db *db;

    (void)state;
    run_script("r.db", RELEASED);
    free(sample_sql("r.db", "UPDATE nodes SET name = 'a' WHERE name = 'instance1';"
                            "UPDATE measurements SET figures = '\"congested\":true,\"odd\":[1]',"
                            " template = 99 WHERE id = 4; INSERT INTO templates VALUES"
                            " (99, '{\"moved_bytes\":%s%.0s%.0s%s%s%s,\"from\":%s,\"to\":%s,%s}');"
                            "UPDATE campaigns SET finished = started - 86395 WHERE id = 1"));
    db = sample_open("r.db");
    assert_taken(sample_sql("r.db", "SELECT moved_bytes, congested, other_figures FROM measurements"
                                    " WHERE id = 4; SELECT seconds FROM v_campaigns WHERE id = 1"),
                 "1392640|1|{\"odd\":[1]}; 0");
    assert_done(campaign_node_facts(db, &(struct campaign_node){.id = 1}, &facts, &err), &err);
    assert_int_equal(facts.nccl.tos, UNKNOWN);
    schema_free(&node_facts_schema, &facts);
    assert_int_equal(count_history(db, "a"), OLD_MEASUREMENTS);
    sample_add(db, "w");
    assert_int_equal(count_history(db, "a"), OLD_MEASUREMENTS + 3);
    assert_taken(sample_sql("r.db", "SELECT count(DISTINCT machine) FROM nodes WHERE name = 'a'"),
                 "1");
    db_close(db);
}

/* In a process of its own, since root may write anywhere and cannot come back from being nobody. */
static void assert_read_only(const char *path, size_t measurements)
{
    pid_t child = fork();
    int status = -1;

    if (child == 0) {
        struct db *db;

        setenv("CMOCKA_TEST_ABORT", "1", 1);
        assert_true(getuid() != 0 || setuid(NOBODY) == 0);
        assert_done(db_open(path, DB_EMPTY_IF_NONE, &db, &err), &err);
        assert_int_equal(count_history(db, "a"), measurements);
        db_close(db);
        assert_int_equal(db_open(path, DB_CREATE, &db, &err), -1);
        assert_contains(err.text, "is read-only");
        _exit(0);
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static void a_read_only_file_is_read_and_nothing_is_left_beside_it(void **state)
{
    struct db *db = sample_open("n?e%20w.db");

    (void)state;
    sample_add(db, "w");
    db_close(db);
    run_script("old.db", RELEASED);
    free(sample_sql("old.db", "UPDATE nodes SET name = 'a' WHERE name = 'instance1'"));
    assert_int_equal(chmod("n?e%20w.db", 0444) + chmod("old.db", 0444), 0);
    for (int closed = 0; closed < 2; closed++) {
        assert_int_equal(chmod(".", closed ? 0555 : 0777), 0);
        assert_read_only("n?e%20w.db", 3);
        assert_read_only("old.db", OLD_MEASUREMENTS);
        assert_int_equal(access("n?e%20w.db-shm", F_OK) + access("old.db-wal", F_OK), -2);
    }
    assert_int_equal(chmod(".", 0700), 0);
    assert_taken(sample_sql("old.db", "PRAGMA user_version"), "3");
}

static void on_nfs_no_log_is_used_and_the_user_is_told(void **state)
{
    struct db *db = sample_open("moved.db");

    (void)state;
    assert_null(db_caution(db));
    sample_add(db, "w");
    db_close(db);
    assert_taken(sample_sql("moved.db", "PRAGMA journal_mode"), "wal");
    for (int moved = 0; moved < 2; moved++) {
        const char *path = moved ? "moved.db" : "new.db";

        file_system = NFS_SUPER_MAGIC;
        db = sample_open(path);
        assert_contains(db_caution(db), ".db is on NFS");
        sample_add(db, "w");
        assert_int_equal(count_history(db, "a"), moved ? 6 : 3);
        db_close(db);
        file_system = EXT4_SUPER_MAGIC; /* as the server sees it */
        db_close(sample_open(path));
        assert_taken(sample_sql(path, "PRAGMA journal_mode"), "delete");
    }
}

static void assert_comes_back(struct writer *writer, enum test test, const json_t *sent)
{
    struct record record = {
        RECORD_MEASUREMENT,
        .measurement = {0, test, MEASUREMENT_PASS, {0, 1}, {0, 0}, {0}, NAN, NAN, sent}};
    json_t *got;
    char *text;

    assert_done(writer_store(writer, &record, 1, &err), &err);
    text = sample_sql("r.db", "SELECT figures FROM v_measurements ORDER BY serial DESC LIMIT 1");
    got = json_loads(text, JSON_REJECT_DUPLICATES, NULL);
    if (!json_equal(sent, got))
        fail_msg("%s came back as %s", json_dumps(sent, 0), text);
    json_decref(got);
    free(text);
}

static void each_figure_of_the_checks_over_ip_has_its_column(void **state)
{
    struct db *db = sample_open("r.db");
    struct writer *writer = sample_start(db);
    json_t *figures = json_object();

    (void)state;
    for (int i = 0; ip_figure_names[i]; i++)
        json_object_set_new(figures, ip_figure_names[i], json_real(i + 0.5));
    assert_done(sample_store(writer, "w", &err), &err);
    assert_comes_back(writer, TEST_TCP, figures);
    assert_taken(sample_sql("r.db", "SELECT count(other_figures) FROM measurements"), "0");
    json_decref(figures);
    writer_destroy(writer);
    db_close(db);
}

static void figures_come_back_as_they_were_whatever_their_form(void **state)
{
    static const char *const cases[] = {
        "{}",
        "{\"from\": {\"gid\": \"%s%n\"}, \"to\": null}",
        "{\"moved_bytes\": -1, \"window_ms\": 2, \"counted\": 1, \"connection\": null}",
        "{\"moved_bytes\": 0, \"window_ms\": 2.0, \"counted\": false, \"connection\": \"\\\"\"}",
        "{\"loss_percent\": 0, \"max_latency_us\": 0.5, \"sender_gpu\": \"\", \"congested\": true}",
        "{\"counters\": {\"a\": 1}}",
        "{\"to\": {}, \"intervals\": [1, 2.5], \"odd \\\"%d\": 1}",
        "{\"a\": 1, \"b\": 2.0, \"c\": 1e-7, \"d\": 0, \"e\": 0.123456789, \"f\": 6, \"g\": 7}",
        "{\"a\": 9007199254740993, \"b\": -1, \"c\": true, \"d\": null, \"e\": \"100% \\u00e9\"}",
    };
    struct db *db = sample_open("r.db");
    struct writer *writer = sample_start(db);

    (void)state;
    assert_done(sample_store(writer, "w", &err), &err);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        json_t *sent = json_loads(cases[i], 0, NULL);

        assert_non_null(sent);
        assert_comes_back(writer, TEST_READ, sent);
        assert_comes_back(writer, TEST_PING, sent);
        assert_comes_back(writer, TEST_IPERF3, sent);
        json_decref(sent);
    }
    writer_destroy(writer);
    db_close(db);
}

static void facts_ceilings_and_tools_that_repeat_are_stored_once(void **state)
{
    struct db *db = sample_open("r.db");

    (void)state;
    sample_add(db, "w");
    sample_add(db, "w");
    sample_add(db, "x");
    assert_taken(
        sample_sql("r.db",
                   "SELECT count(*) FROM hardware; SELECT count(*) FROM tool_results;"
                   "SELECT count(*) FROM ceilings;"
                   "SELECT json_extract(facts, '$.kernel', '$.hcas') FROM v_nodes WHERE id = 'a';"
                   "SELECT detail FROM v_tools ORDER BY serial"),
        "1; 2; 3; [\"w\",[]]; [\"w\",[]]; [\"x\",[]]; w; w; x");
    db_close(db);
}

#define SCRATCH_TEST(test) cmocka_unit_test_setup_teardown(test, scratch_enter, scratch_leave)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_new_file_starts_as_the_release_made_it),
        SCRATCH_TEST(a_file_of_format_3_opens_and_its_history_goes_on),
        SCRATCH_TEST(each_figure_of_the_checks_over_ip_has_its_column),
        SCRATCH_TEST(a_read_only_file_is_read_and_nothing_is_left_beside_it),
        SCRATCH_TEST(on_nfs_no_log_is_used_and_the_user_is_told),
        SCRATCH_TEST(figures_come_back_as_they_were_whatever_their_form),
        SCRATCH_TEST(facts_ceilings_and_tools_that_repeat_are_stored_once),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
