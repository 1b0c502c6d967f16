#include "db/closures.h"

#include <stdlib.h>

#include "db/sql.h"

static const struct field closure_fields[] = {
    FIELD(struct closure, time),     FIELD(struct closure, campaign),
    FIELD(struct closure, severity), FIELD(struct closure, kind),
    FIELD(struct closure, node),     FIELD(struct closure, hca),
    FIELD(struct closure, message),  FIELD(struct closure, reason),
};
const struct schema closure_schema = SCHEMA(struct closure, closure_fields);

static const struct field closures_fields[] = {
    LIST_FIELD(struct closures, items, count, closure_schema),
};
const struct schema closures_schema = SCHEMA(struct closures, closures_fields);

#define OF_TARGET                                                                                  \
    " p.node = ?1 AND p.state = 'open' AND (?2 IS NULL OR ?2 IN (p.hca, p.hca || ':' || p.port)"   \
    " OR instr(p.hca, ?2 || ':') = 1)"

static int close_target(struct db *db, const struct standing_target *target, const char *reason,
                        struct error *err)
{
    if (sql_run(db,
                "INSERT INTO closures (campaign, severity, kind, node, hca, guid, message, reason)"
                " SELECT campaign, severity, kind, p.node, p.hca, max(guid), message, ?3"
                " FROM parts p JOIN tracked_findings f ON f.id = p.finding WHERE" OF_TARGET
                " GROUP BY f.id, p.hca",
                VALUES(TEXT(target->node), TEXT(target->hca), TEXT(reason)), err) < 0)
        return -1;
    if (sql_run(
            db,
            "UPDATE latest_verdicts SET status = 'untested' WHERE node = ?1 AND status = 'good' "
            "AND EXISTS"
            " (SELECT 1 FROM parts p JOIN tracked_findings f ON f.id = p.finding WHERE" OF_TARGET
            " AND severity = 'fault' AND role != 'witness' AND p.id NOT IN excluded_parts)",
            VALUES(TEXT(target->node), TEXT(target->hca)), err) < 0)
        return -1;
    return sql_run(db, "UPDATE parts AS p SET state = 'closed' WHERE" OF_TARGET,
                   VALUES(TEXT(target->node), TEXT(target->hca)), err);
}

int closures_add(struct db *db, const struct standing_target *targets, size_t count,
                 const char *reason, struct closures *out, struct error *err)
{
    int64_t before;
    int status;

    *out = (struct closures){0};
    if (sql_run(db, "BEGIN IMMEDIATE", NULL, err) < 0)
        return -1;
    status = sql_integer(db, "SELECT coalesce(max(id), 0) FROM closures", NULL, &before, err);
    for (size_t i = 0; status == 0 && i < count; i++)
        status = close_target(db, &targets[i], reason, err);
    if (status == 0)
        status = sql_rows(db, "SELECT * FROM v_closures WHERE serial > ? ORDER BY serial",
                          VALUES(INTEGER(before)), &closure_schema, &out->items, &out->count, err);
    return sql_end_transaction(db, status, err);
}

int closures_list(struct db *db, const struct history_filter *filter, struct closures *out,
                  struct error *err)
{
    char *id = NULL;
    int status = filter->node ? query_node_name(db, filter->node, &id, err) : 0;

    *out = (struct closures){0};
    if (status == 0)
        status = sql_rows(
            db,
            "SELECT * FROM v_closures WHERE serial IN (SELECT id FROM closures"
            " WHERE (?1 IS NULL OR node = ?1) AND (?2 IS NULL OR ?2 IN (hca, guid)"
            " OR instr(hca, ?2 || ':') = 1) AND time >= coalesce(?3, time)"
            " AND time <= coalesce(?4, time) ORDER BY id DESC LIMIT ?5) ORDER BY serial",
            VALUES(TEXT(id ? id : filter->node), TEXT(filter->hca),
                   INTEGER(filter->since ? filter->since_s : UNKNOWN),
                   INTEGER(filter->until ? filter->until_s : UNKNOWN), INTEGER(filter->limit)),
            &closure_schema, &out->items, &out->count, err);
    free(id);
    return status;
}
