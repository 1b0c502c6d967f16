#include <sys/wait.h>

#include "db/prune.h"
#include "tests/unit/db/sample.h"

static struct db *db;
static struct error err;
static struct pruning pruning;

static int enter(void **state)
{
    if (scratch_enter(state) < 0)
        return -1;
    db = sample_open("r.db");
    return 0;
}

static int leave(void **state)
{
    schema_free(&pruning_schema, &pruning);
    db_close(db);
    return scratch_leave(state);
}

static void assert_left(struct prune_rule rule, const char *wanted)
{
    schema_free(&pruning_schema, &pruning);
    assert_done(prune_campaigns(db, &rule, &pruning, &err), &err);
    assert_taken(sample_sql("r.db", "SELECT id FROM v_campaigns; PRAGMA foreign_key_check"),
                 wanted);
}

static void campaigns_go_by_age_or_count_and_give_their_space_back(void **state)
{
    char *said = repeated("0123456789", 2000);

    (void)state;
    for (int i = 0; i < 5; i++)
        sample_add(db, i < 4 ? said : "w");
    free(sample_sql("r.db", "UPDATE campaigns SET started = id * 100, parent = nullif(id - 1, 0);"
                            "INSERT INTO standing_exclusions (node) VALUES ('b');"
                            "PRAGMA wal_checkpoint(TRUNCATE)"));
    assert_left((struct prune_rule){UNKNOWN, 1, .dry_run = true}, "1; 2; 3; 4; 5");
    assert_int_equal(pruning.row_count, 4);
    assert_left((struct prune_rule){200, UNKNOWN}, "2; 3; 4; 5");
    assert_left((struct prune_rule){900, 3}, "3; 4; 5");
    assert_left((struct prune_rule){UNKNOWN, 1}, "5");
    assert_true(pruning.bytes_after < pruning.bytes_before - 200000);
    assert_taken(sample_sql("r.db",
                            "SELECT count(*) FROM measurements; SELECT detail FROM tool_results;"
                            "SELECT count(facts) FROM v_nodes; SELECT set_by FROM ceilings"),
                 "3; w; 1; -; w");
    assert_left((struct prune_rule){UNKNOWN, 0}, "");
    assert_taken(sample_sql("r.db", "SELECT node FROM v_standing_exclusions"), "b");
    assert_int_equal(sample_add(db, "w"), 6);
    free(said);
}

static pid_t dead_process(void)
{
    pid_t child = fork();

    if (child == 0)
        _exit(0);
    assert_int_equal(waitpid(child, NULL, 0), child);
    return child;
}

static void what_is_running_or_has_left_something_stays(void **state)
{
    char *sql = xasprintf("UPDATE campaigns SET pid = %d WHERE id = 2;"
                          "UPDATE campaigns SET place = 'elsewhere' WHERE id IN (3, 4);"
                          "UPDATE campaigns SET started = 0 WHERE id IN (1, 4);"
                          "INSERT INTO provisions (campaign, tag, kept, settled)"
                          " VALUES (5, 't', 1, 0), (6, 't', 1, 1)",
                          dead_process());

    (void)state;
    for (int i = 0; i < 4; i++)
        writer_destroy(sample_start(db));
    sample_add(db, "w");
    sample_add(db, "w");
    free(sample_sql("r.db", sql));
    assert_left((struct prune_rule){UNKNOWN, 0}, "1; 3; 5");
    assert_contains(pruning.rows[0].kept_because, "running");
    assert_contains(pruning.rows[4].kept_because, "railcheck cleanup 5");
    assert_true(pruning.deferred);
    free(sql);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(campaigns_go_by_age_or_count_and_give_their_space_back,
                                        enter, leave),
        cmocka_unit_test_setup_teardown(what_is_running_or_has_left_something_stays, enter, leave),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
