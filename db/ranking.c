#include <stdlib.h>

#include "db/sightings.h"

#define COUNTS                                                                                     \
    FIELD(struct rank_row, campaigns), FIELD(struct rank_row, bad),                                \
        FIELD(struct rank_row, suspect), FIELD(struct rank_row, flukes),                           \
        FIELD(struct rank_row, relapses), FIELD(struct rank_row, flaky),                           \
        FIELD(struct rank_row, last_trouble), FIELD(struct rank_row, status)

static const struct field node_rank_fields[] = {FIELD(struct rank_row, node), COUNTS};
const struct schema node_rank_schema = SCHEMA(struct rank_row, node_rank_fields);

static const struct field rank_row_fields[] = {FIELD(struct rank_row, node),
                                               FIELD(struct rank_row, hca),
                                               FIELD(struct rank_row, guid), COUNTS};
const struct schema rank_row_schema = SCHEMA(struct rank_row, rank_row_fields);

static const struct field ranking_fields[] = {
    LIST_FIELD(struct ranking, nodes, node_count, rank_row_schema),
    LIST_FIELD(struct ranking, hcas, hca_count, rank_row_schema),
};
const struct schema ranking_schema = SCHEMA(struct ranking, ranking_fields);

/*
 * `verdicts` has a row for each campaign of each `subject`. Beside max(campaign), SQLite takes the
 * plain columns from that same row, which gives the latest names and status.
 */
// clang-format off
#define RANKED(verdicts)                                                                           \
    "WITH seen AS (SELECT v.*, c.started, lag(v.status) OVER w AS before FROM (" verdicts ") v"    \
    "  JOIN campaigns c ON c.id = v.campaign WHERE v.status IN ('good', 'suspect', 'bad')"         \
    "  AND (?1 IS NULL OR v.row IN (" NODE_ROWS ")) AND" STARTED_IN_WINDOW                         \
    "  WINDOW w AS (PARTITION BY v.subject ORDER BY v.campaign)),"                                 \
    " latest AS (SELECT subject, node, hca, guid, status, max(campaign) FROM seen GROUP BY 1),"    \
    " counts AS (SELECT subject, count(*) AS campaigns, sum(status = 'bad') AS bad,"               \
    "  sum(status = 'suspect') AS suspect, sum(fluke) AS flukes,"                                  \
    "  max(0, sum(status = 'bad' AND before IS NOT 'bad') - 1) AS relapses,"                       \
    "  max(started) FILTER (WHERE status != 'good') AS troubled FROM seen GROUP BY 1)"             \
    " SELECT *, flukes + relapses > 0 AS flaky,"                                                   \
    "  strftime('%Y-%m-%dT%H:%M:%SZ', troubled, 'unixepoch') AS last_trouble"                      \
    " FROM counts JOIN latest USING (subject) WHERE bad + suspect > 0"                             \
    "  AND (?2 IS NULL OR ?2 IN (hca, guid))"                                                      \
    " ORDER BY bad DESC, suspect DESC, campaigns, node, hca LIMIT ?6"

/* Most of a fleet never has trouble, and is left out before the sorting. */
static const char nodes_sql[] = RANKED(
    "SELECT n.machine AS subject, n.id AS row, n.campaign, n.name AS node, NULL AS hca,"
    " NULL AS guid, n.status, n.status != 'good' AND EXISTS (SELECT 1 FROM findings f"
    "  WHERE f.campaign = n.campaign AND f.kind = 'flaky' AND n.id IN (f.node, f.peer)) AS fluke"
    " FROM nodes n WHERE NOT n.spare AND NOT n.partner"
    " AND n.machine IN (SELECT machine FROM nodes WHERE status IN ('suspect', 'bad'))");

static const char hcas_sql[] = RANKED(
    "SELECT k.identity AS subject, k.node AS row, k.campaign, k.node_name AS node, k.label AS hca,"
    " k.known_guid AS guid, k.status, k.status != 'good' AND EXISTS (SELECT 1 FROM findings f"
    "  WHERE f.campaign = k.campaign AND f.kind = 'flaky' AND k.node IN (f.node, f.peer)"
    "  AND (f.hca IS NULL OR f.hca = k.label)) AS fluke"
    " FROM cards k WHERE k.identity IN"
    "  (SELECT identity FROM cards WHERE status IN ('suspect', 'bad'))");
// clang-format on

int query_ranking(struct db *db, const struct history_filter *filter, struct ranking *out,
                  struct error *err)
{
    char *node = NULL;
    int status = filter->node ? query_node_name(db, filter->node, &node, err) : 0;
    const struct value *values = VALUES(TEXT(node ? node : filter->node), TEXT(filter->hca),
                                        WINDOW(filter), INTEGER(filter->limit));

    *out = (struct ranking){0};
    if (status == 0)
        status =
            sql_rows(db, nodes_sql, values, &rank_row_schema, &out->nodes, &out->node_count, err);
    if (status == 0)
        status = sql_rows(db, hcas_sql, values, &rank_row_schema, &out->hcas, &out->hca_count, err);
    free(node);
    return status;
}
