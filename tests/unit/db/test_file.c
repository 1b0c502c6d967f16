/* The file under full disks, strangers and company. */
#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <sys/wait.h>

#include "common/file.h"
#include "tests/unit/db/sample.h"

#define STORED                                                                                     \
    "SELECT (SELECT count(*) FROM hcas) + (SELECT count(*) FROM node_tools)"                       \
    " + (SELECT count(*) FROM pairs) + (SELECT count(*) FROM measurements)"                        \
    " + (SELECT count(*) FROM findings) + (SELECT count(*) FROM notes)"                            \
    " + (SELECT count(facts) FROM nodes)"

enum {
    CAMPAIGNS_EACH = 20,
    PAGE_BYTES = 4096,
};

static struct error err;
static int writes_left;

static ssize_t write_until_full(int fd, const void *bytes, size_t length, off64_t offset)
{
    if (writes_left-- > 0)
        return pwrite64(fd, bytes, length, offset);
    errno = ENOSPC;
    return -1;
}

/* NULL restores the real one. Which of the two SQLite calls depends on its build. */
static void replace_write(sqlite3_syscall_ptr call)
{
    sqlite3_vfs *vfs = sqlite3_vfs_find(NULL);

    vfs->xSetSystemCall(vfs, "pwrite64", call);
    vfs->xSetSystemCall(vfs, "pwrite", call);
}

static void a_batch_stores_nothing_whichever_write_finds_the_disk_full(void **state)
{
    struct db *db = sample_open("r.db");
    int allowed = 0;

    (void)state;
    for (int status = -1; status < 0; allowed++) {
        struct writer *writer = sample_start(db);

        writes_left = allowed;
        replace_write((sqlite3_syscall_ptr)write_until_full);
        status = sample_store(writer, "w", &err);
        replace_write(NULL);
        writer_destroy(writer);
        assert_int_equal(status < 0, writes_left < 0);
        assert_taken(sample_sql("r.db", STORED), status < 0 ? "0" : "11");
    }
    assert_true(allowed > 20);
    assert_contains(err.text, "database r.db: database or disk is full");
    assert_taken(sample_sql("r.db", "PRAGMA integrity_check"), "ok");
    db_close(db);
}

static void a_batch_stores_nothing_whichever_statement_fails(void **state)
{
    static const char *const changes[] = {"UPDATE ON nodes",
                                          "INSERT ON hcas",
                                          "INSERT ON node_tools",
                                          "INSERT ON findings",
                                          "INSERT ON pairs",
                                          "UPDATE OF rounds ON campaigns",
                                          "UPDATE OF next_survey ON campaigns",
                                          "INSERT ON attempts",
                                          "INSERT ON measurements",
                                          "UPDATE ON measurements",
                                          "INSERT ON exclusions",
                                          "UPDATE ON pairs",
                                          "DELETE ON findings",
                                          "UPDATE OF status ON nodes",
                                          "UPDATE ON hcas",
                                          "INSERT ON notes"};
    struct db *db = sample_open("r.db");

    (void)state;
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        struct writer *writer = sample_start(db);
        char *trap = xasprintf("CREATE TRIGGER trap BEFORE %s"
                               " BEGIN SELECT raise(FAIL, 'trapped'); END",
                               changes[i]);

        free(sample_sql("r.db", trap));
        assert_int_equal(sample_store(writer, "w", &err), -1);
        assert_contains(err.text, "trapped");
        assert_taken(sample_sql("r.db", STORED), "0");
        free(sample_sql("r.db", "DROP TRIGGER trap"));
        writer_destroy(writer);
        free(trap);
    }
    db_close(db);
}

static void assert_refused_and_untouched(const char *path, const char *cause)
{
    struct buffer before = {0};

    assert_done(file_read(path, 1 << 24, &before, &err), &err);
    for (enum db_mode mode = DB_CREATE; mode <= DB_EMPTY_IF_NONE; mode++) {
        struct buffer after = {0};
        struct db *db;

        assert_int_equal(db_open(path, mode, &db, &err), -1);
        assert_contains(err.text, cause);
        assert_contains(err.text, path);
        assert_done(file_read(path, 1 << 24, &after, &err), &err);
        assert_int_equal(after.length, before.length);
        assert_memory_equal(after.data, before.data, before.length);
        buffer_free(&after);
    }
    buffer_free(&before);
}

static void foreign_newer_and_damaged_files_are_refused_and_left_alone(void **state)
{
    (void)state;
    scratch_write("hosts", "gpu01\n");
    assert_refused_and_untouched("hosts", "not a database");
    free(sample_sql("other.db", "CREATE TABLE campaigns (id)"));
    assert_refused_and_untouched("other.db", "another program's database");
    free(sample_sql("marked.db", "PRAGMA application_id = 7"));
    assert_refused_and_untouched("marked.db", "another program's database");
    db_close(sample_open("newer.db"));
    free(sample_sql("newer.db", "PRAGMA user_version = 999"));
    assert_refused_and_untouched("newer.db", "upgrade railcheck");
    free(sample_sql("newer.db", "PRAGMA user_version = 2"));
    assert_refused_and_untouched("newer.db", "has format 2, from before the first release");
    db_close(sample_open("cut.db"));
    assert_int_equal(truncate("cut.db", 10000), 0);
    assert_refused_and_untouched("cut.db", "is damaged");
    scratch_write("byte", "x");
    assert_refused_and_untouched("byte", "is damaged");
}

static void overwrite(const char *path, off_t at, const char *bytes, size_t length)
{
    int fd = open(path, O_WRONLY);

    assert_int_equal(pwrite(fd, bytes, length, at), length);
    close(fd);
}

static void whichever_page_is_garbled_or_cut_the_file_is_refused(void **state)
{
    struct db *db = sample_open("r.db");
    char *garbage = repeated("garbled!", PAGE_BYTES / 8);
    struct buffer whole = {0};

    (void)state;
    sample_add(db, "w");
    db_close(db);
    free(sample_sql("r.db", "VACUUM")); /* so that no page is free */
    assert_done(file_read("r.db", 1 << 24, &whole, &err), &err);
    for (size_t at = 0; at < whole.length; at += PAGE_BYTES) {
        overwrite("r.db", (off_t)at, garbage, PAGE_BYTES);
        assert_refused_and_untouched("r.db", at ? "is damaged" : "not a database");
        overwrite("r.db", (off_t)at, whole.data + at, PAGE_BYTES);
    }
    assert_int_equal(truncate("r.db", (off_t)whole.length - 1), 0);
    assert_refused_and_untouched("r.db", "is damaged");
    buffer_free(&whole);
    free(garbage);
}

static void the_log_of_a_file_that_is_refused_is_not_moved_into_it(void **state)
{
    sqlite3 *other;

    (void)state;
    assert_int_equal(sqlite3_open("other.db", &other), SQLITE_OK);
    sqlite3_db_config(other, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    sqlite3_exec(other, "PRAGMA journal_mode = WAL; CREATE TABLE songs (title)", NULL, NULL, NULL);
    sqlite3_close(other);
    assert_refused_and_untouched("other.db", "another program's database");
    assert_int_equal(access("other.db-wal", F_OK), 0);
}

static void reading_makes_no_file_and_a_name_is_always_a_path(void **state)
{
    struct db *db;
    int found;

    (void)state;
    assert_done(db_open("a/b/r.db", DB_EMPTY_IF_NONE, &db, &err), &err);
    assert_done(query_find_campaign(db, UNKNOWN, &found, &err), &err);
    assert_int_equal(found, UNKNOWN);
    db_close(db);
    assert_int_equal(access("a", F_OK), -1);
    db_close(sample_open("a/b/r.db"));
    db_close(sample_open(":memory:"));
    assert_int_equal(access("a/b/r.db", F_OK) + access(":memory:", F_OK), 0);
}

static pid_t start_writer(void)
{
    pid_t child = fork();

    assert_true(child >= 0);
    if (child == 0) {
        struct db *db;

        setenv("CMOCKA_TEST_ABORT", "1", 1);
        db = sample_open("r.db");
        for (int i = 0; i < CAMPAIGNS_EACH; i++)
            sample_add(db, "w");
        db_close(db);
        _exit(0);
    }
    return child;
}

static void assert_latest_is_all_or_nothing(struct db *db)
{
    struct campaign_rows rows = {0};
    int latest;

    assert_done(query_begin(db, &err), &err);
    assert_done(query_find_campaign(db, UNKNOWN, &latest, &err), &err);
    if (latest != UNKNOWN) {
        assert_done(query_campaign(db, latest, &rows, &err), &err);
        assert_int_equal(rows.node_count, 3);
        assert_true(rows.finding_count == 2 || (!rows.finding_count && !rows.campaign.finished));
    }
    assert_done(query_end(db, 0, &err), &err);
    schema_free(&campaign_rows_schema, &rows);
}

static void two_writers_and_a_reader_share_a_new_file(void **state)
{
    pid_t writers[] = {start_writer(), start_writer()};
    struct db *db = sample_open("r.db");
    int status = -1;

    (void)state;
    for (size_t i = 0; i < COUNT_OF(writers); i++) {
        do
            assert_latest_is_all_or_nothing(db);
        while (waitpid(writers[i], &status, WNOHANG) == 0);
        assert_int_equal(status, 0);
    }
    db_close(db);
    assert_taken(
        sample_sql("r.db", "SELECT count(DISTINCT campaign), count(*) FROM v_measurements"),
        "40|120");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_batch_stores_nothing_whichever_write_finds_the_disk_full,
                                        scratch_enter, scratch_leave),
        cmocka_unit_test_setup_teardown(a_batch_stores_nothing_whichever_statement_fails,
                                        scratch_enter, scratch_leave),
        cmocka_unit_test_setup_teardown(foreign_newer_and_damaged_files_are_refused_and_left_alone,
                                        scratch_enter, scratch_leave),
        cmocka_unit_test_setup_teardown(whichever_page_is_garbled_or_cut_the_file_is_refused,
                                        scratch_enter, scratch_leave),
        cmocka_unit_test_setup_teardown(the_log_of_a_file_that_is_refused_is_not_moved_into_it,
                                        scratch_enter, scratch_leave),
        cmocka_unit_test_setup_teardown(reading_makes_no_file_and_a_name_is_always_a_path,
                                        scratch_enter, scratch_leave),
        cmocka_unit_test_setup_teardown(two_writers_and_a_reader_share_a_new_file, scratch_enter,
                                        scratch_leave),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
