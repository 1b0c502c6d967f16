#include "db/tracking.h"

// clang-format off
/* What a provider left behind names no node, and is for `cleanup` to follow. */
static const char finding_sql[] =
    "INSERT INTO tracked_findings"
    " SELECT NULL, f.campaign, f.id, verdict, coalesce(c.finished, strftime('%s', 'now')),"
    " f.campaign, coalesce(c.finished, strftime('%s', 'now')), severity, kind,"
    " (SELECT name FROM nodes WHERE id = f.node), hca, (SELECT name FROM nodes WHERE id = f.peer),"
    " message, advice, ?2, ?3, coalesce(?4, 0), coalesce(?5, 0), coalesce(?6, 0), ?7, ?8,"
    " (SELECT CASE WHEN ?10 IS NULL THEN terms ELSE json_insert(terms, '$[#]', 'subject=' || ?10)"
    "  END FROM terms WHERE campaign = f.campaign), ?9, 0"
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
    " SELECT coalesce(m." side "_address, (SELECT address FROM ends WHERE id = m." side "_end))" \
    " FROM pairs p JOIN attempts t ON t.pair = p.id JOIN measurements m ON m.attempt = t.id" \
    " WHERE (p.a = ?2 OR p.b = ?2) AND m." side "_node = ?2 AND m." side "_hca IS NULL" \
    " AND m.\"check\" = f.\"check\" AND m.status != 'pass'"

static const char node_sql[] =
    "INSERT INTO parts (finding, role, node, machine, hca, address, ports)"
    " SELECT f.id, 'node', n.name, n.machine,"
    " CASE WHEN f.kind = 'missing' OR f.hca IN (SELECT rail FROM hcas WHERE node = n.id)"
    "  THEN f.hca END,"
    " (" END("from") " UNION ALL " END("to") " LIMIT 1)," PORTS
    " FROM tracked_findings f, nodes n WHERE f.id = ?1 AND n.id = ?2 AND NOT n.partner";

static const char witnesses_sql[] =
    "INSERT INTO parts (finding, role, node, machine, hca, ports)"
    " SELECT f.id, 'witness', n.name, n.machine, f.hca," PORTS
    " FROM tracked_findings f JOIN nodes n ON n.campaign = f.campaign"
    " WHERE f.id = ?1 AND n.facts IS NOT NULL AND NOT n.partner AND NOT n.spare"
    " AND (f.hca IS NULL OR f.kind = 'missing'"
    "  OR EXISTS (SELECT 1 FROM hcas WHERE node = n.id AND f.hca IN (rail, label)))";
// clang-format on

int tracking_enter(struct db *db, const struct tracking *t, struct error *err)
{
    const struct demand *d = &t->demand;
    int64_t id;

    if (sql_run(db, finding_sql,
                VALUES(INTEGER(t->serial), TEXT(check_names[d->check]), INTEGER(d->tests),
                       REAL(d->gate_gbps), REAL(d->limit_us), INTEGER(d->load), INTEGER(d->soak),
                       INTEGER(d->same_partner), INTEGER(t->compared), TEXT(d->subject)),
                err) < 0)
        return -1;
    if (sqlite3_changes(db->handle) == 0)
        return 0;
    id = sqlite3_last_insert_rowid(db->handle);
    for (const struct tracked_part *p = t->parts; p < END_OF(t->parts, t->part_count); p++)
        if (sql_run(db, p->hca == UNKNOWN ? node_sql : port_sql,
                    VALUES(INTEGER(id), INTEGER(p->hca == UNKNOWN ? p->node : p->hca)), err) < 0)
            return -1;
    return t->part_count ? 0 : sql_run(db, witnesses_sql, VALUES(INTEGER(id)), err);
}

int tracking_withdraw(struct db *db, int64_t campaign, struct error *err)
{
    return sql_run(db, "DELETE FROM tracked_findings WHERE campaign = ? AND verdict",
                   VALUES(INTEGER(campaign)), err);
}
