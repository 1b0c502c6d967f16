/* When results reach the file, what keeps them from it, and the times that they get. */
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <sqlite3.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>

#include "db/amend.h"
#include "tests/unit/db/sample.h"

#define NOTES "SELECT count(*) FROM notes"

enum {
    DAY_S = 86400
};

static struct db *db;
static struct writer *writer;
static struct error err;
static int syncs;
static time_t wall_clock_jump_s, steady_clock_jump_s;

/* These four stand in for libc's. Which way SQLite syncs depends on its build. */
int fsync(int fd)
{
    return fdatasync(fd);
}

int fdatasync(int fildes)
{
    syncs += fildes >= 0;
    return 0;
}

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    int status = (int)syscall(SYS_clock_gettime, clock_id, tp);

    tp->tv_sec += clock_id == CLOCK_REALTIME ? wall_clock_jump_s : steady_clock_jump_s;
    return status;
}

int gettimeofday(struct timeval *restrict tv, void *restrict tz)
{
    int status = (int)syscall(SYS_gettimeofday, tv, tz);

    tv->tv_sec += wall_clock_jump_s;
    return status;
}

/* With a rollback journal, as on NFS. */
static int enter(void **state)
{
    if (scratch_enter(state) < 0)
        return -1;
    db_close(sample_open("r.db"));
    free(sample_sql("r.db", "PRAGMA journal_mode = DELETE"));
    db = sample_open("r.db");
    writer = sample_start(db);
    return 0;
}

static int leave(void **state)
{
    writer_destroy(writer);
    db_close(db);
    return scratch_leave(state);
}

static void add_notes(int count)
{
    char *text = repeated("0123456789", 100);

    for (int i = 0; i < count; i++)
        assert_done(writer_add(writer, &(struct record){RECORD_NOTE, .note = text}, 1, &err), &err);
    free(text);
}

static int syncs_to_store(int count)
{
    syncs = 0;
    add_notes(count);
    assert_done(writer_tick(writer, &err), &err);
    return syncs;
}

static void a_tick_stores_all_that_came_and_the_syncs_do_not_grow_with_it(void **state)
{
    int for_one = syncs_to_store(1);

    (void)state;
    assert_in_range(for_one, 1, 4);
    assert_taken(sample_sql("r.db", NOTES), "1");
    assert_in_range(syncs_to_store(20000), 1, for_one + 2);
    assert_taken(sample_sql("r.db", NOTES), "20001");
    assert_int_equal(syncs_to_store(0), 0);
}

static sqlite3 *hold(const char *sql)
{
    sqlite3 *other;

    assert_int_equal(sqlite3_open("r.db", &other), SQLITE_OK);
    assert_int_equal(sqlite3_exec(other, sql, NULL, NULL, NULL), SQLITE_OK);
    return other;
}

static void results_wait_in_memory_while_another_program_has_the_file(void **state)
{
    static const char *const holds[] = {"BEGIN; " NOTES, "BEGIN IMMEDIATE"};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(holds); i++) {
        sqlite3 *other = hold(holds[i]);

        add_notes(3000);
        assert_done(writer_tick(writer, &err), &err);
        assert_taken(sample_sql("r.db", NOTES), i ? "3000" : "0"); /* Readers are let in. */
        sqlite3_close(other);
        assert_done(writer_tick(writer, &err), &err);
        assert_taken(sample_sql("r.db", NOTES), i ? "6000" : "3000");
    }
}

static bool let_go_after_five_minutes(void *user, int64_t waited_ms)
{
    steady_clock_jump_s += 60;
    if (waited_ms > 300000)
        sqlite3_exec(user, "COMMIT", NULL, NULL, NULL);
    return true;
}

static void the_last_results_wait_for_as_long_as_the_campaign_says(void **state)
{
    sqlite3 *other = hold("BEGIN; " NOTES);

    (void)state;
    add_notes(1);
    db_wait_longer(db, let_go_after_five_minutes, other);
    assert_done(writer_store(writer, NULL, 0, &err), &err);
    assert_taken(sample_sql("r.db", NOTES), "1");
    sqlite3_close(other);
}

static volatile sig_atomic_t signals;

static void count_signal(int number)
{
    signals += number == SIGTERM;
}

/* The signal is blocked, so that it comes in the pause. */
static bool be_stopped(void *user, int64_t waited_ms)
{
    steady_clock_jump_s += 60;
    return waited_ms < 300000 && sigprocmask(SIG_BLOCK, user, NULL) == 0 && raise(SIGTERM) == 0;
}

static void a_signal_ends_the_longer_wait_and_is_not_lost(void **state)
{
    sqlite3 *other = hold("BEGIN; " NOTES);
    time_t before_s = steady_clock_jump_s;
    sigset_t term;

    (void)state;
    sigemptyset(&term);
    sigaddset(&term, SIGTERM);
    signal(SIGTERM, count_signal);
    add_notes(1);
    db_wait_longer(db, be_stopped, &term);
    assert_int_equal(writer_store(writer, NULL, 0, &err), -1);
    assert_contains(err.text, "another program has not let go");
    sigprocmask(SIG_UNBLOCK, &term, NULL);
    assert_true(signals == 1 && steady_clock_jump_s == before_s + 60);
    signal(SIGTERM, SIG_DFL);
    sqlite3_close(other);
}

static void a_reader_prints_to_a_pipe_only_once_it_has_let_go(void **state)
{
    char got[8] = "";
    int ends[2];
    FILE *out, *stream;

    (void)state;
    assert_int_equal(pipe2(ends, O_NONBLOCK), 0);
    out = fdopen(ends[1], "w");
    assert_done(query_begin_printing(db, out, &stream, &err), &err);
    fputs("report", stream);
    fflush(stream);
    assert_int_equal(read(ends[0], got, sizeof got), -1);
    assert_done(query_end_printing(db, 0, stream, out, &err), &err);
    fclose(out);
    assert_int_equal(read(ends[0], got, sizeof got), 6);
    assert_string_equal(got, "report");
    close(ends[0]);
}

static void a_clock_that_jumps_changes_no_time_of_a_campaign(void **state)
{
    enum campaign_status status;

    (void)state;
    steady_clock_jump_s += 100;
    wall_clock_jump_s = -DAY_S;
    assert_done(sample_store(writer, "w", &err), &err);
    steady_clock_jump_s += 100;
    wall_clock_jump_s = DAY_S;
    assert_done(amend_conclude(db, 1, (struct campaign_end){0}, SEVERITY_FAULT, &status, &err),
                &err);
    wall_clock_jump_s = 0;
    assert_taken(sample_sql("r.db", "SELECT seconds / 100 FROM v_campaigns;"
                                    "SELECT DISTINCT (time - started) / 100 FROM campaigns,"
                                    " (SELECT time FROM measurements UNION SELECT time FROM"
                                    " exclusions UNION SELECT time FROM tracked_findings)"),
                 "2; 1");
}

static void the_worst_latency_counts_those_that_failed(void **state)
{
    struct record records[] = {
        {RECORD_MEASUREMENT,
         .measurement = {0, TEST_LATENCY, MEASUREMENT_PASS, {0, 1}, .gbps = NAN, .latency_us = 3}},
        {RECORD_MEASUREMENT,
         .measurement = {0, TEST_LATENCY, MEASUREMENT_FAIL, {0, 1}, .gbps = NAN, .latency_us = 90}},
    };
    struct campaign_rows rows;

    (void)state;
    assert_done(sample_store(writer, "w", &err), &err);
    assert_done(writer_store(writer, records, COUNT_OF(records), &err), &err);
    assert_done(query_campaign(db, 1, &rows, &err), &err);
    assert_true(rows.summary[1].failed == 1 && rows.summary[1].most_latency_us == 90);
    schema_free(&campaign_rows_schema, &rows);
}

#define TEST(test) cmocka_unit_test_setup_teardown(test, enter, leave)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_tick_stores_all_that_came_and_the_syncs_do_not_grow_with_it),
        TEST(results_wait_in_memory_while_another_program_has_the_file),
        TEST(the_last_results_wait_for_as_long_as_the_campaign_says),
        TEST(a_signal_ends_the_longer_wait_and_is_not_lost),
        TEST(a_reader_prints_to_a_pipe_only_once_it_has_let_go),
        TEST(a_clock_that_jumps_changes_no_time_of_a_campaign),
        TEST(the_worst_latency_counts_those_that_failed),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
