#include "db/open_findings.h"

#include <stdio.h>
#include <stdlib.h>

#include "common/string_map.h"
#include "db/sql.h"

// clang-format off
#define NODE_OF_PART(campaign) \
    "coalesce((SELECT id FROM nodes WHERE name = p.node AND campaign = " campaign ")," \
    " (SELECT id FROM nodes WHERE machine = p.machine AND campaign = " campaign "))"

/* Guests may share a GUID, so the card's own node comes first. */
#define SEEN_NODE(campaign, follows) \
    "coalesce(CASE WHEN p.role = 'card' AND " follows " THEN coalesce(" \
    " (SELECT node FROM hcas WHERE node = " NODE_OF_PART(campaign) " AND +guid = p.guid)," \
    " (SELECT h.node FROM hcas h CROSS JOIN nodes n ON n.id = h.node" \
    "  WHERE h.guid = p.guid AND n.campaign = " campaign ")) END, " NODE_OF_PART(campaign) ")"

static const char on_nodes_sql[] =
    "SELECT * FROM tracked_findings WHERE id IN"
    " (SELECT finding FROM parts p WHERE state = 'open' AND " SEEN_NODE("?1", "?2") " IS NOT NULL)"
    " AND (NOT ?2 OR campaign < ?1) ORDER BY id";

static const char parts_sql[] =
    "SELECT *, " SEEN_NODE("?2", "?3") " AS seen_node FROM parts p WHERE finding = ?1 ORDER BY id";

#define ADDRESS(side) \
    "coalesce(m." side "_address, (SELECT address FROM ends WHERE id = m." side "_end))"
#define EITHER(from, to) " CASE m.from_node WHEN ?1 THEN " from " ELSE " to " END"

static const char figures_sql[] =
    "SELECT m.attempt," EITHER("m.from_hca", "m.to_hca") " AS hca,"
    EITHER(ADDRESS("from"), ADDRESS("to")) " AS address,"
    " m.\"check\", m.test, m.from_node = ?1 AS sent," EITHER("m.to_node", "m.from_node") " AS partner,"
    " min(m.status = 'pass') AS passed, p.alone, min(m.gbps) AS gbps,"
    " max(m.latency_us) AS latency_us,"
    " max(instr(coalesce(m.figures, '') || coalesce((SELECT text FROM templates"
    "  WHERE id = m.template), ''), '\"congested\":true')) AS congested"
    " FROM pairs p JOIN attempts t ON t.pair = p.id JOIN measurements m ON m.attempt = t.id"
    " WHERE (p.a = ?1 OR p.b = ?1) AND p.a != p.b AND m.status != 'skipped'"
    " GROUP BY 1, 2, 3, 4, 5, 6";
// clang-format on

static int read_excluded(struct db *db, struct string_map *out, struct error *err)
{
    struct strings ids = {0};
    int status = sql_strings(db, "SELECT id FROM excluded_parts", NULL, &ids, err);

    for (size_t i = 0; i < ids.count; i++)
        string_map_set(out, ids.items[i], true);
    strings_free(&ids);
    return status;
}

static int read_parts(struct db *db, int campaign, bool follows, struct open_findings *out,
                      size_t first, struct error *err)
{
    struct string_map excluded = {0};
    int status = first < out->count ? read_excluded(db, &excluded, err) : 0;

    for (size_t i = first; status == 0 && i < out->count; i++) {
        struct open_finding *f = &out->items[i];

        status =
            sql_rows(db, parts_sql, VALUES(INTEGER(f->id), INTEGER(campaign), INTEGER(follows)),
                     &part_schema, &f->parts, &f->part_count, err);
        for (struct open_part *part = f->parts; part < END_OF(f->parts, f->part_count); part++) {
            char id[sizeof "-9223372036854775808"];

            snprintf(id, sizeof id, "%lld", (long long)part->id);
            part->excluded = string_map_get(&excluded, id, false);
        }
    }
    string_map_free(&excluded);
    return status;
}

static int read_on_nodes(struct db *db, int campaign, bool follows, struct open_findings *out,
                         struct error *err)
{
    *out = (struct open_findings){0};
    if (sql_rows(db, on_nodes_sql, VALUES(INTEGER(campaign), INTEGER(follows)),
                 &open_finding_schema, &out->items, &out->count, err) < 0)
        return -1;
    return read_parts(db, campaign, follows, out, 0, err);
}

int open_findings_on_nodes(struct db *db, int campaign, struct open_findings *out,
                           struct error *err)
{
    return read_on_nodes(db, campaign, true, out, err);
}

int open_findings_last_seen_on(struct db *db, int campaign, struct open_findings *out,
                               struct error *err)
{
    return read_on_nodes(db, campaign, false, out, err);
}

int open_findings_add_made_by(struct db *db, int origin, int campaign, struct open_findings *out,
                              struct error *err)
{
    size_t first = out->count;

    if (sql_rows(db, "SELECT * FROM tracked_findings WHERE campaign = ? ORDER BY id",
                 VALUES(INTEGER(origin)), &open_finding_schema, &out->items, &out->count, err) < 0)
        return -1;
    return read_parts(db, campaign, true, out, first, err);
}

int open_findings_see_node(struct db *db, int64_t node, struct seen_node *out, struct error *err)
{
    const struct value *key = VALUES(INTEGER(node));
    struct seen_node *rows = NULL;
    size_t count = 0;
    int status =
        sql_rows(db,
                 "SELECT id, name, status, reason, facts IS NOT NULL AS reached, partner, spare"
                 " FROM nodes WHERE id = ?",
                 key, &seen_node_schema, &rows, &count, err);

    schema_init(&seen_node_schema, out);
    if (count)
        *out = rows[0];
    free(rows);
    if (status < 0 ||
        sql_rows(db,
                 "SELECT id, label, known_guid AS guid, pci, rail, port, status,"
                 " state GLOB 'ACTIVE*' AS active FROM cards WHERE node = ? ORDER BY id",
                 key, &seen_port_schema, &out->ports, &out->port_count, err) < 0 ||
        sql_strings(db,
                    "SELECT name FROM node_tools t JOIN tool_results r ON r.id = t.result"
                    " WHERE node = ? GROUP BY name HAVING NOT max(status = 'pass')",
                    key, &out->failed_tools, err) < 0)
        return -1;
    return sql_rows(db, figures_sql, key, &seen_figure_schema, &out->figures, &out->figure_count,
                    err);
}
