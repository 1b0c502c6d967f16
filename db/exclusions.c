#include "db/exclusions.h"

#include <stdlib.h>

#include "db/sql.h"

static const struct field row_fields[] = {
    FIELD(struct standing_exclusion, node), FIELD(struct standing_exclusion, hca),
    FIELD(struct standing_exclusion, guid), FIELD(struct standing_exclusion, reason),
    FIELD(struct standing_exclusion, time),
};
const struct schema standing_exclusion_schema = SCHEMA(struct standing_exclusion, row_fields);

static const struct field rows_fields[] = {
    LIST_FIELD(struct standing_exclusions, items, count, standing_exclusion_schema),
    FIELD(struct standing_exclusions, remarks),
};
const struct schema standing_exclusions_schema = SCHEMA(struct standing_exclusions, rows_fields);

static const struct field exclusion_fields[] = {
    FIELD(struct roster_exclusion, id),     FIELD(struct roster_exclusion, node),
    FIELD(struct roster_exclusion, hca),    FIELD(struct roster_exclusion, guid),
    FIELD(struct roster_exclusion, pci),    FIELD(struct roster_exclusion, port),
    FIELD(struct roster_exclusion, reason),
};
static const struct schema exclusion_schema = SCHEMA(struct roster_exclusion, exclusion_fields);

#define MACHINE "(SELECT machine FROM nodes WHERE name = ?1 ORDER BY campaign DESC LIMIT 1)"
#define OF_NODE "(node = ?1 OR machine = " MACHINE ")"
/* The card that the node last had under the name ?2, with or without a port. */
#define CARD                                                                                       \
    "FROM cards WHERE node IN (" NODE_ROWS ") AND ?2 IN (label, name, name || ':' || port)"        \
    " ORDER BY id DESC LIMIT 1"
#define PORT "nullif(CAST(substr(?2, instr(?2 || ':', ':') + 1) AS INTEGER), 0)"
#define SAME_CARD "(guid = (SELECT known_guid " CARD ") AND port IS " PORT ")"

int exclusions_list(struct db *db, struct standing_exclusions *out, struct error *err)
{
    *out = (struct standing_exclusions){0};
    return sql_rows(db, "SELECT * FROM v_standing_exclusions ORDER BY serial", NULL,
                    &standing_exclusion_schema, &out->items, &out->count, err);
}

static int show(struct db *db, int64_t id, struct standing_exclusions *out, struct error *err)
{
    return sql_rows(db, "SELECT * FROM v_standing_exclusions WHERE serial = ?", VALUES(INTEGER(id)),
                    &standing_exclusion_schema, &out->items, &out->count, err);
}

static int remark(struct db *db, const struct exclusion_target *target,
                  struct standing_exclusions *out, struct error *err)
{
    return sql_strings(
        db,
        "SELECT CASE WHEN " MACHINE " IS NULL THEN printf('no campaign has had a node %s', ?1)"
        " ELSE printf('no campaign has seen %s on %s', ?2, ?1) END"
        " || '; the exclusion holds for whatever turns up under that name'"
        " WHERE " MACHINE " IS NULL OR (?2 IS NOT NULL AND NOT EXISTS (SELECT 1 " CARD "))",
        VALUES(TEXT(target->node), TEXT(target->hca)), &out->remarks, err);
}

/* The exclusion of a card that has since been replaced does not stand for its successor. */
static int add(struct db *db, const struct exclusion_target *target, const char *reason,
               struct standing_exclusions *out, struct error *err)
{
    int64_t id;

    if (sql_integer(db,
                    "SELECT id FROM standing_exclusions WHERE " SAME_CARD " OR (" OF_NODE
                    " AND hca IS ?2 AND guid IS NULL)",
                    VALUES(TEXT(target->node), TEXT(target->hca)), &id, err) < 0 ||
        sql_run(db,
                "INSERT INTO standing_exclusions (node, machine, hca, guid, pci, port, reason, id)"
                " VALUES (?1, " MACHINE ", ?2, (SELECT known_guid " CARD "), (SELECT pci " CARD
                "), " PORT ", ?3, ?4) ON CONFLICT (id) DO UPDATE"
                " SET node = ?1, hca = ?2, reason = coalesce(?3, reason)",
                VALUES(TEXT(target->node), TEXT(target->hca), TEXT(reason), INTEGER(id)),
                err) < 0 ||
        show(db, id == UNKNOWN ? sqlite3_last_insert_rowid(db->handle) : id, out, err) < 0)
        return -1;
    return remark(db, target, out, err);
}

int exclusions_add(struct db *db, const struct exclusion_target *targets, size_t count,
                   const char *reason, struct standing_exclusions *out, struct error *err)
{
    int status = 0;

    *out = (struct standing_exclusions){0};
    if (sql_begin_writing(db, err) < 0)
        return -1;
    for (size_t i = 0; status == 0 && i < count; i++)
        status = add(db, &targets[i], reason, out, err);
    return sql_end_transaction(db, status, err);
}

/* By the name that `exclude list` shows, or failing that, by what the card is called now. */
#define BY_NAME "SELECT id FROM standing_exclusions WHERE " OF_NODE " AND hca IS ?2"
#define TO_CLEAR                                                                                   \
    "(" BY_NAME " UNION SELECT id FROM standing_exclusions WHERE " SAME_CARD                       \
    " AND NOT EXISTS (" BY_NAME "))"

static int clear(struct db *db, const struct exclusion_target *target,
                 struct standing_exclusions *out, const struct exclusion_target **unmatched,
                 struct error *err)
{
    const struct value *key = VALUES(TEXT(target->node), TEXT(target->hca));
    size_t before = out->count;

    if (sql_rows(db, "SELECT * FROM v_standing_exclusions WHERE serial IN " TO_CLEAR, key,
                 &standing_exclusion_schema, &out->items, &out->count, err) < 0)
        return -1;
    if (out->count > before)
        return sql_run(db, "DELETE FROM standing_exclusions WHERE id IN " TO_CLEAR, key, err);
    *unmatched = target;
    return error_set(err, "%.200s%s%.80s is not excluded; railcheck exclude list shows what is",
                     target->node, target->hca ? ":" : "", target->hca ? target->hca : "");
}

int exclusions_clear(struct db *db, const struct exclusion_target *targets, size_t count,
                     struct standing_exclusions *out, const struct exclusion_target **unmatched,
                     struct error *err)
{
    int status = 0;

    *out = (struct standing_exclusions){0};
    *unmatched = NULL;
    if (sql_begin_writing(db, err) < 0)
        return -1;
    for (size_t i = 0; status == 0 && i < count; i++)
        status = clear(db, &targets[i], out, unmatched, err);
    return sql_end_transaction(db, status, err);
}

#define EXCLUSIONS                                                                                 \
    "SELECT id, node, hca, guid, pci, coalesce(port, 0) AS port, reason FROM standing_exclusions"

int exclusions_recall(struct db *db, struct roster *roster, struct error *err)
{
    struct buffer taken = {0};
    int64_t count;
    int status = sql_integer(db, "SELECT count(*) FROM standing_exclusions", NULL, &count, err);

    for (size_t n = 0; status == 0 && count && n < roster->node_count; n++) {
        struct roster_node *node = &roster->nodes[n];

        status = sql_rows(db, EXCLUSIONS " WHERE " OF_NODE " OR node = ?2 ORDER BY id",
                          VALUES(TEXT(node->id), TEXT(node->name)), &exclusion_schema,
                          &node->exclusions, &node->exclusion_count, err);
        for (size_t i = 0; i < node->exclusion_count; i++)
            buffer_printf(&taken, ",%lld", (long long)node->exclusions[i].id);
    }
    if (status == 0)
        status = sql_rows(db,
                          EXCLUSIONS " WHERE guid IS NOT NULL AND id NOT IN"
                                     " (SELECT value FROM json_each('[0' || ? || ']')) ORDER BY id",
                          VALUES(TEXT(buffer_text(&taken))), &exclusion_schema, &roster->strays,
                          &roster->stray_count, err);
    buffer_free(&taken);
    return status;
}
