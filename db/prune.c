#include "db/prune.h"

#include "db/sql.h"
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

/* A campaign of another machine counts as running for a week, since there is no telling. */
static int is_running(struct db *db, int campaign, bool *running, struct error *err)
{
    char *place = sql_pid_namespace();
    int64_t pid; /* 0 for one that is taken to be running */
    int status = sql_integer(db,
                             "SELECT CASE WHEN place = ?1 THEN pid"
                             " WHEN abs(started - strftime('%s', 'now')) < 7 * 86400 THEN 0 END"
                             " FROM campaigns WHERE id = ?2 AND finished IS NULL",
                             VALUES(TEXT(place), INTEGER(campaign)), &pid, err);

    *running = pid == 0 || (pid > 0 && (kill((pid_t)pid, 0) == 0 || errno == EPERM));
    free(place);
    return status;
}

enum {
    /* A campaign that waits to write asks every 100 ms, and must find the file free. */
    YIELD_MS = 120
};

static const struct field row_fields[] = {
    FIELD(struct prune_row, campaign), FIELD(struct prune_row, started),
    FIELD(struct prune_row, status),   FIELD(struct prune_row, label),
    FIELD(struct prune_row, pruned),   FIELD(struct prune_row, kept_because),
};
const struct schema prune_row_schema = SCHEMA(struct prune_row, row_fields);

static const struct field pruning_fields[] = {
    LIST_FIELD(struct pruning, rows, row_count, prune_row_schema),
};
const struct schema pruning_schema = SCHEMA(struct pruning, pruning_fields);

static int is_any_running(struct db *db, bool *running, struct error *err)
{
    int64_t campaign = 0;

    for (*running = false; !*running;) {
        if (sql_integer(db, "SELECT min(id) FROM campaigns WHERE finished IS NULL AND id > ?",
                        VALUES(INTEGER(campaign)), &campaign, err) < 0)
            return -1;
        if (campaign == UNKNOWN)
            return 0;
        if (is_running(db, (int)campaign, running, err) < 0)
            return -1;
    }
    return 0;
}

static int decide(struct db *db, struct prune_row *row, struct error *err)
{
    int64_t leftovers;
    bool running;

    if (is_running(db, row->campaign, &running, err) < 0 ||
        sql_integer(db, "SELECT count(*) FROM provisions WHERE campaign = ? AND NOT settled",
                    VALUES(INTEGER(row->campaign)), &leftovers, err) < 0)
        return -1;
    if (running)
        row->kept_because = xstrdup("it may still be running");
    else if (leftovers)
        row->kept_because = xasprintf("it needs railcheck cleanup %d", row->campaign);
    row->pruned = !row->kept_because;
    return 0;
}

/* What was stored once for many rows, and now has none. */
static int sweep(struct db *db, bool *deferred, struct error *err)
{
    static const char *const sweeps[] = {
        "DELETE FROM tracked_findings WHERE campaign NOT IN (SELECT id FROM campaigns)"
        " AND id NOT IN (SELECT finding FROM parts WHERE state IN ('open', 'gone'))",
        "DELETE FROM latest_verdicts WHERE NOT EXISTS (SELECT 1 FROM nodes WHERE name = node)"
        " AND node NOT IN (SELECT node FROM parts WHERE state = 'open')"
        " AND node NOT IN (SELECT node FROM exclusion_places)",
        "DELETE FROM hardware WHERE id NOT IN (SELECT hardware FROM nodes WHERE hardware NOT NULL)",
        "DELETE FROM images WHERE id NOT IN (SELECT image FROM nodes WHERE image NOT NULL)",
        "DELETE FROM ceilings WHERE id NOT IN (SELECT ceiling FROM hcas WHERE ceiling NOT NULL)",
        "DELETE FROM tool_results WHERE id NOT IN (SELECT result FROM node_tools)",
        "DELETE FROM ends WHERE id NOT IN (SELECT from_end FROM measurements WHERE from_end NOT "
        "NULL)"
        " AND id NOT IN (SELECT to_end FROM measurements WHERE to_end NOT NULL)",
    };
    int status = is_any_running(db, deferred, err);

    for (size_t i = 0; status == 0 && !*deferred && i < COUNT_OF(sweeps); i++)
        status = sql_run(db, sweeps[i], NULL, err);
    return status;
}

/* On a large file this takes longer than a campaign would wait to store a result. */
static int shrink(struct db *db, bool *deferred, struct error *err)
{
    int64_t free_pages;

    if (sql_integer(db, "PRAGMA freelist_count", NULL, &free_pages, err) < 0 ||
        sql_begin_writing(db, err) < 0 ||
        sql_end_transaction(db, sweep(db, deferred, err), err) < 0)
        return -1;
    if (*deferred || free_pages == 0)
        return 0;
    if (sql_run(db, "VACUUM", NULL, err) < 0)
        return error_prefix(err, "the campaigns are gone, but the file could not be made smaller");
    return sql_run(db, "PRAGMA wal_checkpoint(TRUNCATE)", NULL, err);
}

static int delete_campaigns(struct db *db, const struct pruning *pruning, struct error *err)
{
    bool running;

    for (size_t i = 0; i < pruning->row_count; i++) {
        if (!pruning->rows[i].pruned)
            continue;
        if (sql_run(db, "DELETE FROM campaigns WHERE id = ?",
                    VALUES(INTEGER(pruning->rows[i].campaign)), err) < 0 ||
            is_any_running(db, &running, err) < 0)
            return -1;
        if (running)
            sqlite3_sleep(YIELD_MS);
    }
    return 0;
}

int prune_campaigns(struct db *db, const struct prune_rule *rule, struct pruning *out,
                    struct error *err)
{
    *out = (struct pruning){.bytes_before = db_bytes(db), .bytes_after = db_bytes(db)};
    if (sql_rows(db,
                 "SELECT v.id AS campaign, v.* FROM v_campaigns v JOIN campaigns c USING (id)"
                 " WHERE (?1 IS NULL OR c.started < ?1) AND id NOT IN"
                 " (SELECT id FROM campaigns ORDER BY id DESC LIMIT coalesce(?2, 0)) ORDER BY id",
                 VALUES(INTEGER(rule->before_s), INTEGER(rule->keep_last)), &prune_row_schema,
                 &out->rows, &out->row_count, err) < 0)
        return -1;
    for (size_t i = 0; i < out->row_count; i++)
        if (decide(db, &out->rows[i], err) < 0)
            return -1;
    if (rule->dry_run)
        return 0;
    if ((out->row_count && db_verify(db, err) < 0) || delete_campaigns(db, out, err) < 0 ||
        shrink(db, &out->deferred, err) < 0)
        return -1;
    out->bytes_after = db_bytes(db);
    return 0;
}
