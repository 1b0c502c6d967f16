#include "db/open_findings.h"

#include "common/json_print.h"
#include "common/string_map.h"
#include "db/batch.h"
#include <stdio.h>
#include <stdlib.h>

// clang-format off
/* What a provider left behind names no node, and is for `cleanup` to follow. */
static const char finding_sql[] =
    "INSERT INTO tracked_findings"
    " SELECT NULL, f.campaign, f.id, verdict, coalesce(c.finished, ?13),"
    " f.campaign, coalesce(c.finished, ?13), severity, kind,"
    " (SELECT name FROM nodes WHERE id = f.node), hca, (SELECT name FROM nodes WHERE id = f.peer),"
    " message, advice, ?2, ?3, coalesce(?4, 0), coalesce(?5, 0), coalesce(?6, 0), ?7, ?8,"
    " (SELECT CASE WHEN ?10 IS NULL THEN terms ELSE json_insert(terms, '$[#]', 'subject=' || ?10)"
    "  END FROM (SELECT json_group_array(name || '=' || value) AS terms FROM options"
    "   WHERE campaign = f.campaign AND is_term(name))), ?9, ?11, ?12, coalesce(?14, 0)"
    " FROM findings f JOIN campaigns c ON c.id = f.campaign"
    " WHERE f.id = ?1 AND (f.node IS NOT NULL OR kind != 'provision')";

#define PORTS " (SELECT count(*) FROM hcas WHERE node = n.id)"

/* A path and a switch stay where they are when a card is moved. */
static const char port_sql[] =
    "INSERT INTO parts (finding, role, node, machine, hca, rail, guid, pci, port, ports)"
    " SELECT f.id, r.column1, n.name, n.machine, c.label, c.rail, c.known_guid, c.pci, c.port," PORTS
    " FROM tracked_findings f, cards c, nodes n, (VALUES ('slot'), ('card')) r"
    " WHERE f.id = ?1 AND c.id = ?2 AND n.id = c.node AND NOT n.partner AND (r.column1 = 'slot'"
    "  OR (c.known_guid IS NOT NULL AND NOT f.same_partner AND f.kind != 'fabric'))";

#define END(side) \
    " SELECT m." side "_address" MEASUREMENTS_OF("?2") \
    " AND m." side "_node = ?2 AND m." side "_hca IS NULL" \
    " AND m.\"check\" = f.\"check\" AND m.status != 'pass'"

static const char node_sql[] =
    "INSERT INTO parts (finding, role, node, machine, hca, address, ports)"
    " SELECT f.id, 'node', n.name, n.machine,"
    " CASE WHEN f.kind = 'missing' OR f.hca IN (SELECT rail FROM hcas WHERE node = n.id)"
    "  THEN f.hca END,"
    " (" END("from") " UNION ALL " END("to") " LIMIT 1)," PORTS
    " FROM tracked_findings f, nodes n WHERE f.id = ?1 AND n.id = ?2 AND NOT n.partner";

static const char whole_fleet_sql[] =
    "INSERT INTO parts (finding, role, node, machine, hca, ports)"
    " SELECT f.id, 'fleet', n.name, n.machine, f.hca," PORTS
    " FROM tracked_findings f JOIN nodes n ON n.campaign = f.campaign"
    " WHERE f.id = ?1 AND n.facts IS NOT NULL AND NOT n.partner AND NOT n.spare"
    " AND (f.hca IS NULL OR f.kind = 'missing'"
    "  OR EXISTS (SELECT 1 FROM hcas WHERE node = n.id AND f.hca IN (rail, label)))";
// clang-format on

void open_findings_track(struct batch *batch, const struct tracking *t)
{
    const struct demand *d = &t->demand;
    int64_t id = batch_insert(batch, finding_sql,
                              VALUES(INTEGER(t->serial), TEXT(check_names[d->check]),
                                     INTEGER(d->tests), REAL(d->gate_gbps), REAL(d->limit_us),
                                     INTEGER(d->load), INTEGER(d->soak), INTEGER(d->same_partner),
                                     INTEGER(t->compared), TEXT(d->subject), INTEGER(t->stops_port),
                                     TEXT(node_status_names[t->node_status]), INTEGER(t->time_s),
                                     INTEGER(d->connections)));

    for (const struct tracked_part *p = t->parts; p < END_OF(t->parts, t->part_count); p++)
        batch_add(batch, p->hca == UNKNOWN ? node_sql : port_sql,
                  VALUES(INTEGER(id), INTEGER(p->hca == UNKNOWN ? p->node : p->hca)));
    if (t->part_count == 0)
        batch_add(batch, whole_fleet_sql, VALUES(INTEGER(id)));
}

void open_findings_store(struct batch *batch, struct finding_place place, const struct finding *f,
                         struct tracking tracking)
{
    struct buffer evidence = {0};

    json_print_strings(&f->evidence, &evidence);
    tracking.serial = batch_insert(
        batch,
        "INSERT INTO findings (campaign, verdict, severity, kind, node, hca, peer, message,"
        " evidence, advice, cause) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, nullif(?, ''))",
        VALUES(INTEGER(place.campaign), INTEGER(place.verdict), TEXT(severity_names[f->severity]),
               TEXT(finding_kind_names[f->kind]), INTEGER(place.node), TEXT(f->hca),
               INTEGER(place.peer), TEXT(f->message), TEXT(evidence.data), TEXT(f->advice),
               TEXT(cause_names[f->cause])));
    tracking.demand = f->demand;
    tracking.node_status = finding_node_status(f->kind, f->severity, f->harm);
    tracking.stops_port = finding_kind_rows[f->kind].stops_port;
    open_findings_track(batch, &tracking);
    buffer_free(&evidence);
}

#define OF_CARD " WHERE role = 'card' AND state IN ('open', 'gone') AND guid = ?2 AND port IS ?3"

/* The update needs a journal and a temporary table, even where it changes nothing. */
static int follow_card(struct db *db, const struct value *values, struct error *err)
{
    int64_t followed;

    if (sql_integer(db, "SELECT 1 FROM parts" OF_CARD, values, &followed, err) < 0)
        return -1;
    if (followed == UNKNOWN)
        return 0;
    return sql_run(db,
                   "UPDATE parts SET state = 'open', (hca, pci, rail, node, machine) ="
                   " (SELECT label, pci, CASE WHEN pci IS parts.pci THEN parts.rail END, node_name,"
                   " machine FROM cards WHERE id = ?1)" OF_CARD,
                   values, err);
}

void open_findings_follow_card(struct batch *batch, int64_t hca, const char *guid, int port)
{
    batch_call(batch, follow_card, VALUES(INTEGER(hca), TEXT(guid), INTEGER(port)));
}

void open_findings_withdraw_verdicts(struct batch *batch, int64_t campaign)
{
    const struct value *key = VALUES(INTEGER(campaign));

    batch_add(batch, "DELETE FROM tracked_findings WHERE campaign = ? AND verdict", key);
    batch_add(batch, "DELETE FROM findings WHERE campaign = ? AND verdict", key);
}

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

#define EITHER(from, to) " CASE m.from_node WHEN ?1 THEN " from " ELSE " to " END"

static const char figures_sql[] =
    "SELECT m.attempt," EITHER("m.from_hca", "m.to_hca") " AS hca,"
    EITHER("m.from_address", "m.to_address") " AS address,"
    " m.\"check\", m.test, m.from_node = ?1 AS sent," EITHER("m.to_node", "m.from_node") " AS partner,"
    " min(m.status = 'pass') AS passed, p.alone, min(m.gbps) AS gbps,"
    " max(m.latency_us) AS latency_us,"
    " max(m.congested) AS congested" MEASUREMENTS_OF("?1")
    " AND p.a != p.b AND m.status != 'skipped'"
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

    schema_init(&seen_node_schema, out);
    if (sql_row(db,
                "SELECT id, name, status, unreadable, facts IS NOT NULL AS reached, partner, spare"
                " FROM nodes WHERE id = ?",
                key, &seen_node_schema, out, err) < 0 ||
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
