#include "db/ledger.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "db/sql.h"

#define LINEAGE                                                                                    \
    "WITH RECURSIVE lineage (campaign) AS (SELECT ?1 UNION SELECT parent FROM campaigns"           \
    " JOIN lineage ON id = campaign WHERE parent IS NOT NULL) "

static const struct field number_fields[] = {FIELD(struct campaign_number, campaign)};
static const struct schema number_schema = SCHEMA(struct campaign_number, number_fields);

static const struct field node_fields[] = {
    FIELD(struct roster_node, id),       FIELD(struct roster_node, host),
    FIELD(struct roster_node, user),     FIELD(struct roster_node, port),
    FIELD(struct roster_node, provided), FIELD(struct roster_node, leased),
};
static const struct schema node_schema = SCHEMA(struct roster_node, node_fields);

int ledger_store_holding(struct db *db, const struct ledger *ledger, struct holding *holding,
                         struct error *err)
{
    if (sql_run(db, "REPLACE INTO holdings VALUES (?, ?, ?, ?, ?, ?)",
                VALUES(INTEGER(holding->id), INTEGER(ledger->campaign),
                       TEXT(holding_kind_names[holding->kind]), TEXT(holding->node),
                       TEXT(holding->name), TEXT(holding_state_names[holding->state])),
                err) < 0)
        return -1;
    holding->id = sqlite3_last_insert_rowid(db->handle);
    return 0;
}

static int store_all(struct db *db, struct ledger *ledger, bool ended, struct error *err)
{
    if (sql_run(db,
                "INSERT INTO provisions VALUES (?, ?, ?, ?, ?)"
                " ON CONFLICT (campaign) DO UPDATE SET settled = excluded.settled",
                VALUES(INTEGER(ledger->campaign), TEXT(ledger->tag), TEXT(ledger->provider),
                       INTEGER(ledger->kept), INTEGER(ended && ledger_is_settled(ledger))),
                err) < 0)
        return -1;
    for (size_t i = 0; i < ledger->holding_count; i++)
        if (ledger_store_holding(db, ledger, &ledger->holdings[i], err) < 0)
            return -1;
    return 0;
}

int ledger_store(struct db *db, struct ledger *ledger, bool ended, struct error *err)
{
    size_t stored = 0;

    while (stored < ledger->holding_count && ledger->holdings[stored].id != UNKNOWN)
        stored++;
    if (sql_begin_writing(db, err) == 0 &&
        sql_end_transaction(db, store_all(db, ledger, ended, err), err) == 0)
        return 0;
    /* The ids that were rolled back may go to another campaign's rows. */
    for (size_t i = stored; i < ledger->holding_count; i++)
        ledger->holdings[i].id = UNKNOWN;
    return -1;
}

int ledger_read(struct db *db, int campaign, struct ledger *out, struct error *err)
{
    const struct value *key = VALUES(INTEGER(campaign));

    *out = (struct ledger){campaign};
    if (sql_row(db,
                "SELECT p.*, max(?2 - started, 0) AS age_s FROM provisions p"
                " JOIN campaigns c ON c.id = p.campaign WHERE p.campaign = ?1",
                VALUES(INTEGER(campaign), INTEGER(sql_now_s(db))), &ledger_schema, out, err) < 0)
        return -1;
    return sql_rows(db, "SELECT * FROM holdings WHERE campaign = ? ORDER BY id", key,
                    &holding_schema, &out->holdings, &out->holding_count, err);
}

int provision_unsettled(struct db *db, struct campaign_list *out, struct error *err)
{
    return sql_rows(db, "SELECT campaign FROM provisions WHERE NOT settled ORDER BY campaign DESC",
                    NULL, &number_schema, &out->items, &out->count, err);
}

int provision_lineage(struct db *db, int campaign, struct campaign_list *out, struct error *err)
{
    return sql_rows(db, LINEAGE "SELECT campaign FROM lineage ORDER BY campaign DESC",
                    VALUES(INTEGER(campaign)), &number_schema, &out->items, &out->count, err);
}

int provision_options(struct db *db, int campaign, struct strings *out, struct error *err)
{
    return sql_strings(db,
                       "SELECT name || '=' || value FROM options WHERE campaign = ? ORDER BY rowid",
                       VALUES(INTEGER(campaign)), out, err);
}

int provision_nodes(struct db *db, int campaign, struct roster *out, struct error *err)
{
    return sql_rows(db,
                    "SELECT name AS id, host, user, coalesce(port, 0) AS port, provided, leased"
                    " FROM nodes WHERE campaign = ? ORDER BY nodes.id",
                    VALUES(INTEGER(campaign)), &node_schema, &out->nodes, &out->node_count, err);
}

int provision_reached(struct db *db, int campaign, struct strings *out, struct error *err)
{
    return sql_strings(db, "SELECT name FROM nodes WHERE campaign = ? AND address IS NOT NULL",
                       VALUES(INTEGER(campaign)), out, err);
}

int provision_lease(struct db *db, int campaign, struct holding *out, struct error *err)
{
    *out = (struct holding){UNKNOWN, HOLDING_LEASE, HOLDING_FOUND};
    return sql_row(db,
                   LINEAGE "SELECT holdings.* FROM holdings JOIN lineage USING (campaign)"
                           " WHERE kind = 'lease' ORDER BY id LIMIT 1",
                   VALUES(INTEGER(campaign)), &holding_schema, out, err);
}

int ledger_lock(struct db *db, int campaign, enum ledger_lock lock, int *fd, struct error *err)
{
    struct flock byte = {.l_type = lock == LEDGER_LOCK_OWN ? F_WRLCK : F_RDLCK,
                         .l_whence = SEEK_SET,
                         .l_start = campaign,
                         .l_len = 1};
    const char *file = sqlite3_db_filename(db->handle, "main");
    char *path = xasprintf("%s-running", file);
    struct stat database;
    mode_t mode = stat(file, &database) == 0 ? database.st_mode & 0666 : 0600;
    int status = 1;

    if (*fd < 0 && (*fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, mode)) < 0)
        status = error_errno(err, errno, "cannot open %s", path);
    else if (fcntl(*fd, F_OFD_SETLK, &byte) < 0)
        status = errno == EAGAIN || errno == EACCES
                     ? 0
                     : error_errno(err, errno, "cannot lock %s", path);
    free(path);
    return status;
}
