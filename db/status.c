#include "db/status.h"

#include "common/string_map.h"
#include "db/sql.h"
#include <stdlib.h>

const char *const present_status_names[] = {"untested", "good",     "unreachable", "suspect",
                                            "bad",      "degraded", NULL};

static const struct field finding_fields[] = {
    ENUM_FIELD(struct status_finding, severity, severity_names),
    ENUM_FIELD(struct status_finding, kind, finding_kind_names),
    FIELD(struct status_finding, node),
    FIELD(struct status_finding, hca),
    FIELD(struct status_finding, guid),
    FIELD(struct status_finding, peer),
    FIELD(struct status_finding, message),
    FIELD(struct status_finding, advice),
    FIELD(struct status_finding, campaign),
    FIELD(struct status_finding, time),
    FIELD(struct status_finding, origin),
    FIELD(struct status_finding, since),
    FIELD(struct status_finding, excluded),
};
const struct schema status_finding_schema = SCHEMA(struct status_finding, finding_fields);

static const struct field node_fields[] = {
    FIELD(struct status_node, id),
    ENUM_FIELD(struct status_node, status, present_status_names),
    FIELD(struct status_node, campaign),
    FIELD(struct status_node, time),
    FIELD(struct status_node, age_seconds),
    FIELD(struct status_node, faults),
    FIELD(struct status_node, warnings),
    FIELD(struct status_node, exclusions),
    FIELD(struct status_node, name),
    LIST_FIELD(struct status_node, findings, finding_count, status_finding_schema),
};
const struct schema status_node_schema = SCHEMA(struct status_node, node_fields);

static const struct field fleet_fields[] = {
    LIST_FIELD(struct fleet_status, nodes, node_count, status_node_schema),
    LIST_FIELD(struct fleet_status, findings, finding_count, status_finding_schema),
};
const struct schema fleet_status_schema = SCHEMA(struct fleet_status, fleet_fields);

static int compare_nodes(const void *a, const void *b)
{
    return text_compare_natural(((const struct status_node *)a)->id,
                                ((const struct status_node *)b)->id);
}

static int compare_id(const void *id, const void *node)
{
    return text_compare_natural(id, ((const struct status_node *)node)->id);
}

static struct status_node *find(const struct fleet_status *status, const char *id)
{
    return id && status->node_count
               ? bsearch(id, status->nodes, status->node_count, sizeof *status->nodes, compare_id)
               : NULL;
}

const struct status_node *status_find(const struct fleet_status *status, const char *id)
{
    return find(status, id);
}

int status_read(struct db *db, struct fleet_status *out, struct error *err)
{
    struct status_finding *findings = NULL;
    size_t count = 0;
    int status;

    *out = (struct fleet_status){0};
    if (sql_rows(db,
                 "SELECT *, max(strftime('%s', 'now') - strftime('%s', time), 0) AS age_seconds"
                 " FROM v_status",
                 NULL, &status_node_schema, &out->nodes, &out->node_count, err) < 0)
        return -1;
    array_sort(out->nodes, out->node_count, sizeof *out->nodes, compare_nodes);
    status = sql_rows(db, "SELECT * FROM v_open_findings ORDER BY severity, serial, hca", NULL,
                      &status_finding_schema, &findings, &count, err);
    for (size_t i = 0; i < count; i++) {
        struct status_node *node = find(out, findings[i].node);

        if (node)
            *APPEND(node->findings, node->finding_count) = findings[i];
        else
            *APPEND(out->findings, out->finding_count) = findings[i];
    }
    free(findings);
    return status;
}

void status_select(struct fleet_status *status, const struct strings *ids)
{
    struct string_map wanted = {0};
    struct fleet_status chosen = {0};

    for (size_t i = 0; i < ids->count; i++) {
        if (!string_map_get(&wanted, ids->items[i], false) && !find(status, ids->items[i])) {
            struct status_node *node = APPEND(chosen.nodes, chosen.node_count);

            *node = (struct status_node){xstrdup(ids->items[i]), .campaign = UNKNOWN,
                                         .age_seconds = UNKNOWN};
        }
        string_map_set(&wanted, ids->items[i], true);
    }
    for (size_t i = 0; i < status->node_count; i++) {
        if (string_map_get(&wanted, status->nodes[i].id, false))
            *APPEND(chosen.nodes, chosen.node_count) = status->nodes[i];
        else
            schema_free(&status_node_schema, &status->nodes[i]);
    }
    free(status->nodes);
    status->nodes = chosen.nodes;
    status->node_count = chosen.node_count;
    array_sort(status->nodes, status->node_count, sizeof *status->nodes, compare_nodes);
    string_map_free(&wanted);
}

int status_follow_id(struct db *db, const struct fleet_status *status, const char *id,
                     const struct status_node **out, struct error *err)
{
    struct strings ids = {0};
    int result = 0;

    *out = find(status, id);
    if (*out)
        return 0;
    result =
        sql_strings(db,
                    "SELECT node FROM latest_verdicts WHERE machine = (SELECT machine FROM nodes"
                    " WHERE name = ? AND machine IS NOT NULL ORDER BY campaign DESC LIMIT 1)",
                    VALUES(TEXT(id)), &ids, err);
    if (ids.count)
        *out = find(status, ids.items[0]);
    strings_free(&ids);
    return result;
}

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

static int close_target(struct db *db, const struct exclusion_target *target, const char *reason,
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
            " AND severity = 'fault' AND role != 'fleet' AND p.id NOT IN excluded_parts)",
            VALUES(TEXT(target->node), TEXT(target->hca)), err) < 0)
        return -1;
    return sql_run(db, "UPDATE parts AS p SET state = 'closed' WHERE" OF_TARGET,
                   VALUES(TEXT(target->node), TEXT(target->hca)), err);
}

int closures_add(struct db *db, const struct exclusion_target *targets, size_t count,
                 const char *reason, struct closures *out, struct error *err)
{
    int64_t before;
    int status;

    *out = (struct closures){0};
    if (sql_begin_writing(db, err) < 0)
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
