#include "db/parent.h"

#include "db/open_findings.h"
#include "db/sql.h"

static const struct field node_fields[] = {
    FIELD(struct parent_node, id),
    FIELD(struct parent_node, name),
    FIELD(struct parent_node, host),
    FIELD(struct parent_node, user),
    FIELD(struct parent_node, port),
    FIELD(struct parent_node, switch_group),
    FIELD(struct parent_node, spare),
    ENUM_FIELD(struct parent_node, status, node_status_names),
    FIELD(struct parent_node, untested_hcas),
    FIELD(struct parent_node, display_name),
    FIELD(struct parent_node, shape),
    FIELD(struct parent_node, partner),
    FIELD(struct parent_node, withheld),
    FIELD(struct parent_node, released),
    FIELD(struct parent_node, excluded),
};
static const struct schema node_schema = SCHEMA(struct parent_node, node_fields);

static const struct field pair_fields[] = {
    FIELD(struct parent_pair, a),
    FIELD(struct parent_pair, b),
    FIELD(struct parent_pair, retest),
};
static const struct schema pair_schema = SCHEMA(struct parent_pair, pair_fields);

static const struct field median_fields[] = {
    FIELD(struct roster_median, product),
    FIELD(struct roster_median, link_gbps),
    FIELD(struct roster_median, read_gbps),
    FIELD(struct roster_median, write_gbps),
};
static const struct schema median_schema = SCHEMA(struct roster_median, median_fields);

static const struct field parent_fields[] = {
    LIST_FIELD(struct parent, medians, median_count, median_schema),
    FIELD(struct parent, options),
    FIELD(struct parent, passed_on),
    OBJECT_FIELD(struct parent, open, open_findings_schema),
    LIST_FIELD(struct parent, loose_cards, loose_card_count, part_schema),
    LIST_FIELD(struct parent, nodes, node_count, node_schema),
    LIST_FIELD(struct parent, pairs, pair_count, pair_schema),
};
const struct schema parent_schema = SCHEMA(struct parent, parent_fields);

// clang-format off
static const char nodes_sql[] =
    "SELECT id, name, host, user, coalesce(port, 0) AS port, switch_group, spare, status,"
    " display_name, shape, partner,"
    " EXISTS (SELECT 1 FROM hcas h WHERE h.node = n.id AND h.status = 'untested') AS untested_hcas,"
    " name IN (SELECT node FROM obeyed_exclusions WHERE campaign = ?1) AS withheld,"
    " name IN (SELECT node FROM obeyed_exclusions o WHERE campaign = ?1 AND NOT EXISTS (SELECT 1"
    "  FROM standing_exclusions x WHERE x.node = o.node AND x.hca IS o.hca)) AS released,"
    " name IN (SELECT node FROM standing_exclusions WHERE hca IS NULL) AS excluded"
    " FROM nodes n WHERE campaign = ?1 ORDER BY id";
// clang-format on

static int read_passed_on(struct db *db, int campaign, struct parent *out, struct error *err)
{
    return sql_strings(db,
                       "SELECT value FROM json_each((SELECT coalesce(passed_on,"
                       " (SELECT json_group_array(name || '=' || value) FROM"
                       "  (SELECT * FROM options WHERE campaign = ?1 ORDER BY rowid)))"
                       " FROM campaigns WHERE id = ?1))",
                       VALUES(INTEGER(campaign)), &out->passed_on, err);
}

static int read_open(struct db *db, int campaign, struct parent *out, struct error *err)
{
    if (open_findings_last_seen_on(db, campaign, &out->open, err) < 0)
        return -1;
    return sql_rows(db,
                    "SELECT DISTINCT guid, port FROM parts WHERE role = 'card'"
                    " AND state IN ('open', 'gone') AND id NOT IN (SELECT id FROM excluded_parts)",
                    NULL, &part_schema, &out->loose_cards, &out->loose_card_count, err);
}

static int read_parent(struct db *db, int campaign, struct parent *out, struct error *err)
{
    const struct value *key = VALUES(INTEGER(campaign));
    int64_t passed, fleet_findings;

    if (sql_integer(db, "SELECT next_survey FROM campaigns WHERE id = ?", key, &out->next_survey,
                    err) < 0 ||
        sql_integer(db, "SELECT status = 'pass' FROM campaigns WHERE id = ?", key, &passed, err) <
            0 ||
        sql_integer(db, "SELECT count(*) FROM findings WHERE campaign = ? AND node IS NULL", key,
                    &fleet_findings, err) < 0 ||
        sql_strings(db,
                    "SELECT name || '=' || value FROM options WHERE campaign = ? ORDER BY rowid",
                    key, &out->options, err) < 0 ||
        sql_rows(db,
                 "SELECT nullif(model, '') AS product, link_gbps, read_gbps, write_gbps FROM "
                 "medians WHERE campaign = ?",
                 key, &median_schema, &out->medians, &out->median_count, err) < 0 ||
        read_passed_on(db, campaign, out, err) < 0 || read_open(db, campaign, out, err) < 0 ||
        sql_rows(db, nodes_sql, key, &node_schema, &out->nodes, &out->node_count, err) < 0)
        return -1;
    out->passed = passed == 1;
    out->fleet_findings = fleet_findings > 0;
    /* A campaign that passed had no need of the pairs that it skipped. */
    return sql_rows(
        db,
        "SELECT a, b, retest, id FROM pairs WHERE campaign = ?1 AND status != 'pass'"
        " AND NOT (status = 'skipped' AND ?2)"
        " UNION ALL SELECT a, b, 0, 0 FROM owed_pairs o WHERE campaign = ?1 AND NOT EXISTS"
        " (SELECT 1 FROM pairs p WHERE p.a = o.a AND p.b = o.b AND NOT p.retest)"
        " ORDER BY id",
        VALUES(INTEGER(campaign), INTEGER(out->passed)), &pair_schema, &out->pairs,
        &out->pair_count, err);
}

/* The file is open to anyone with sqlite3, and the ids of nodes serve as places in an array. */
static bool is_whole(const struct parent *parent)
{
    int64_t first = parent->nodes[0].id, last = parent->nodes[parent->node_count - 1].id;

    for (size_t i = 0; i < parent->pair_count; i++) {
        const struct parent_pair *pair = &parent->pairs[i];

        if (pair->a < first || pair->a > last || pair->b < first || pair->b > last)
            return false;
    }
    return (size_t)(last - first) == parent->node_count - 1;
}

int parent_read(struct db *db, int campaign, struct parent *out, struct error *err)
{
    schema_init(&parent_schema, out);
    if (sql_run(db, "BEGIN", NULL, err) < 0 ||
        sql_end_transaction(db, read_parent(db, campaign, out, err), err) < 0)
        return -1;
    if (out->node_count == 0)
        return error_set(
            err, "campaign %d has no nodes, since none was launched for it; use railcheck run",
            campaign);
    if (!is_whole(out))
        return error_set(
            err, "database %s has lost nodes of campaign %d; start afresh with railcheck run",
            db->path, campaign);
    rerun_add_open_findings(out);
    return 0;
}
