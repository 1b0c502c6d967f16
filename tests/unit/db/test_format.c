/* Files of the first release, files that cannot be written, and files on other machines. */
#include <linux/magic.h>
#include <math.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/wait.h>

#include "common/file.h"
#include "db/history.h"
#include "db/nodes.h"
#include "db/parent.h"
#include "tests/unit/db/sample.h"

enum {
    NOBODY = 65534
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

static const char rows[] =
    "PRAGMA application_id = 0x5261696c; PRAGMA user_version = 1; PRAGMA journal_mode = WAL;"
    "INSERT INTO campaigns VALUES (1, NULL, 'old', 'fail', 1, 100, 130, NULL, '0.1.0'),"
    " (2, 1, NULL, 'incomplete', 0, 200, NULL, NULL, '0.1.0');"
    "INSERT INTO options VALUES (1, 'rails', '1');"
    "INSERT INTO medians VALUES (1, '', 200, 190, 191);"
    "INSERT INTO notes VALUES (1, 'a note');"
    "INSERT INTO nodes VALUES"
    " (1, 1, 'a', 'ha', 'ann', 22, 'leaf', 0, '198.18.0.1', 'good', NULL, '5.15', '23.10',"
    "  '{\"kernel\":\"5.15\",\"hcas\":[],\"netdevs\":[{\"name\":\"eth0\",\"kind\":\"none\"}]}'),"
    " (2, 1, 'b', 'hb', NULL, NULL, NULL, 0, NULL, 'bad', NULL, NULL, NULL, NULL),"
    " (3, 2, 'a', 'ha', NULL, NULL, NULL, 0, NULL, 'untested', NULL, NULL, NULL, NULL),"
    " (4, 2, 'b', 'hb', NULL, NULL, NULL, 0, NULL, 'untested', NULL, NULL, NULL, NULL);"
    "INSERT INTO hcas VALUES"
    " (1, 1, 'mlx5_0', 1, 'mlx5_0', 'g1', 'p', 'f', 'ACTIVE', 'Ethernet', 200, 'mlx5_0', 'good', "
    "NULL),"
    " (2, 2, 'mlx5_0', 1, 'mlx5_0', 'g2', 'p', 'f', 'ACTIVE', 'Ethernet', 200, 'mlx5_0', 'bad', "
    "NULL);"
    "INSERT INTO tools VALUES (1, 1, 'flint', 'p', 'mlx5_0', 'pass', NULL, 'fine', "
    "'{\"psid\":\"x\"}'),"
    " (2, 1, 'mst', NULL, NULL, 'missing', 'not-installed', NULL, '{}');"
    "INSERT INTO pairs VALUES (1, 1, 1, 1, 2, 0, 'fail', 'slow');"
    "INSERT INTO owed_pairs VALUES (2, 3, 4);"
    "INSERT INTO attempts VALUES (1, 1, 1, '[\"mlx5_0\"]', '[]');"
    "INSERT INTO measurements VALUES"
    " (1, 1, 110, 'rdma', 'read', 'fail', 1, 1, NULL, 2, 2, NULL, 99.5, NULL, '{\"x\":\"%s\"}', "
    "'slow'),"
    " (2, 1, 111, 'ping', 'echo', 'pass', 2, NULL, '198.18.0.2', 1, NULL, '198.18.0.1', NULL, 7, "
    "NULL, NULL);"
    "INSERT INTO exclusions VALUES (1, 1, 2, 'slow', 112);"
    "INSERT INTO findings VALUES (1, 1, 1, 'fault', 'slow', 2, 'mlx5_0', NULL, 'm', '[\"e\"]', "
    "'a');";

/* Every column that the first release's views had. A tool's `serial` promises only an order. */
static const char everything[] =
    "SELECT * FROM v_campaigns; SELECT * FROM v_pairs;"
    "SELECT * FROM v_measurements; SELECT * FROM v_exclusions;"
    "SELECT campaign, node, name, port, label, guid, status, reason, rail, pci, firmware, state,"
    " link_layer, gbps FROM v_hcas;"
    "SELECT campaign, severity, kind, node, hca, peer, message, evidence, advice, serial"
    " FROM v_findings;"
    "SELECT campaign, id, address, \"group\", status, reason, kernel, ofed, facts, serial FROM "
    "v_nodes;"
    "SELECT campaign, node, name, device, hca, status, reason, detail, said FROM v_tools ORDER BY "
    "serial;"
    "SELECT * FROM options; SELECT * FROM medians; SELECT * FROM notes; SELECT * FROM owed_pairs;"
    "SELECT * FROM attempts";

static void make_format_1(const char *path)
{
    struct buffer schema = {0};

    assert_done(file_read(FORMAT_1, 1 << 20, &schema, &err), &err);
    free(sample_sql(path, schema.data));
    free(sample_sql(path, rows));
    buffer_free(&schema);
}

static size_t count_history(struct db *db, char *node)
{
    struct history_rows found;
    size_t count;

    assert_done(
        query_measurement_history(db, &(struct history_filter){node, .limit = 99}, &found, &err),
        &err);
    count = found.measurement_count;
    schema_free(&history_rows_schema, &found);
    return count;
}

static void a_file_of_format_1_opens_whole_and_its_history_goes_on(void **state)
{
    struct node_facts facts;
    struct parent parent;
    struct db *db;
    char *before;

    (void)state;
    make_format_1("r.db");
    before = sample_sql("r.db", everything);
    db = sample_open("r.db");
    assert_taken(sample_sql("r.db", everything), before);
    assert_taken(sample_sql("r.db", "PRAGMA integrity_check; PRAGMA foreign_key_check"), "ok");
    assert_done(parent_read(db, 2, &parent, &err), &err);
    assert_int_equal(parent.pair_count, 1);
    assert_done(campaign_node_facts(db, &(struct campaign_node){.id = 1}, &facts, &err), &err);
    assert_int_equal(facts.netdevs[0].sysctl.rp_filter, UNKNOWN);
    schema_free(&node_facts_schema, &facts);
    sample_add(db, "w");
    assert_int_equal(count_history(db, "a"), 2 + 3);
    assert_taken(sample_sql("r.db", "SELECT count(DISTINCT machine) FROM nodes WHERE name = 'a'"),
                 "1");
    schema_free(&parent_schema, &parent);
    db_close(db);
    free(before);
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
    make_format_1("old.db");
    assert_int_equal(chmod("n?e%20w.db", 0444) + chmod("old.db", 0444), 0);
    for (int closed = 0; closed < 2; closed++) {
        assert_int_equal(chmod(".", closed ? 0555 : 0777), 0);
        assert_read_only("n?e%20w.db", 3);
        assert_read_only("old.db", 2);
        assert_int_equal(access("n?e%20w.db-shm", F_OK) + access("old.db-wal", F_OK), -2);
    }
    assert_int_equal(chmod(".", 0700), 0);
    assert_taken(sample_sql("old.db", "PRAGMA user_version"), "1");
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

static void figures_come_back_as_they_were_whatever_their_form(void **state)
{
    static const char *const cases[] = {
        "{}",
        "{\"from\": {\"gid\": \"%s%n\"}, \"to\": null}",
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
        json_t *sent = json_loads(cases[i], 0, NULL), *got;
        struct record record = {RECORD_MEASUREMENT, .measurement = {0,
                                                                    TEST_PING,
                                                                    MEASUREMENT_PASS,
                                                                    {0, 1},
                                                                    {NONE, NONE},
                                                                    {"198.18.0.1", NULL},
                                                                    NAN,
                                                                    NAN,
                                                                    sent}};
        char *text;

        assert_done(writer_store(writer, &record, 1, &err), &err);
        text =
            sample_sql("r.db", "SELECT figures FROM v_measurements WHERE from_address ="
                               " '198.18.0.1' AND to_address IS NULL ORDER BY serial DESC LIMIT 1");
        got = json_loads(text, JSON_REJECT_DUPLICATES, NULL);
        if (!sent || !json_equal(sent, got))
            fail_msg("%s came back as %s", cases[i], text);
        json_decref(sent);
        json_decref(got);
        free(text);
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
        SCRATCH_TEST(a_file_of_format_1_opens_whole_and_its_history_goes_on),
        SCRATCH_TEST(a_read_only_file_is_read_and_nothing_is_left_beside_it),
        SCRATCH_TEST(on_nfs_no_log_is_used_and_the_user_is_told),
        SCRATCH_TEST(figures_come_back_as_they_were_whatever_their_form),
        SCRATCH_TEST(facts_ceilings_and_tools_that_repeat_are_stored_once),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
