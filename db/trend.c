#include "db/trend.h"

#include <stdlib.h>

#include "common/statistics.h"
#include "db/sql.h"

enum {
    TREND_PAIRS = 512 /* enough for a median, and quick to read */
};

static const struct field trend_row_fields[] = {
    FIELD(struct trend_row, campaign),
    FIELD(struct trend_row, started),
    FIELD(struct trend_row, label),
    ENUM_FIELD(struct trend_row, status, campaign_status_names),
    FIELD(struct trend_row, node_count),
    FIELD(struct trend_row, faults),
    FIELD(struct trend_row, warnings),
    FIELD(struct trend_row, gbps),
};
static const struct schema trend_row_schema = SCHEMA(struct trend_row, trend_row_fields);

static const struct field trend_fields[] = {
    LIST_FIELD(struct trend, rows, count, trend_row_schema),
};
const struct schema trend_schema = SCHEMA(struct trend, trend_fields);

static int read_fleet_trend(struct db *db, int campaign, const struct node_row *node,
                            const struct hca_row *hca, struct trend *out, struct error *err)
{
    return sql_rows(
        db,
        "SELECT v.*, v.id AS campaign, m.read_gbps AS gbps FROM v_campaigns v"
        " LEFT JOIN medians m ON m.campaign = v.id AND m.model = ?2"
        "  AND m.link_gbps = coalesce(?3, 0)"
        " WHERE v.id IN (SELECT id FROM campaigns c WHERE id <= ?1 AND (EXISTS ("
        "  SELECT 1 FROM nodes a CROSS JOIN nodes b ON b.machine = a.machine AND b.campaign = ?1"
        "  WHERE a.campaign = c.id AND NOT a.spare) OR ?5 AND EXISTS ("
        "  SELECT 1 FROM nodes WHERE campaign = c.id AND NOT spare AND shape IN"
        "   (SELECT shape FROM nodes WHERE campaign = ?1))) ORDER BY id DESC LIMIT ?4)"
        " ORDER BY v.id",
        VALUES(INTEGER(campaign), TEXT(node ? rows_model(node) : ""), REAL(hca ? hca->gbps : 0),
               INTEGER(TREND_CAMPAIGNS), INTEGER(out->of_shape)),
        &trend_row_schema, &out->rows, &out->count, err);
}

int query_fleet_trend(struct db *db, int campaign, const struct node_row *node,
                      const struct hca_row *hca, struct trend *out, struct error *err)
{
    *out = (struct trend){0};
    if (read_fleet_trend(db, campaign, node, hca, out, err) < 0)
        return -1;
    if (out->count > 1)
        return 0;
    schema_free(&trend_schema, out);
    *out = (struct trend){.of_shape = true};
    return read_fleet_trend(db, campaign, node, hca, out, err);
}

struct sample {
    double *gbps;
    size_t count;
};

static void take_figure(sqlite3_stmt *row, void *into)
{
    struct sample *sample = into;

    *APPEND(sample->gbps, sample->count) = sqlite3_column_double(row, 0);
}

int query_check_trend(struct db *db, enum check check, struct trend *trend, struct error *err)
{
    int status = 0;

    for (size_t i = 0; status == 0 && i < trend->count; i++) {
        struct sample sample = {0};

        status = sql_each(db,
                          "SELECT m.gbps FROM (SELECT id FROM pairs WHERE campaign = ?"
                          "  AND NOT retest ORDER BY id LIMIT ?) p"
                          " CROSS JOIN attempts t ON t.pair = p.id"
                          " CROSS JOIN measurements m ON m.attempt = t.id"
                          " WHERE m.\"check\" = ? AND m.gbps > 0 AND m.status != 'skipped'",
                          VALUES(INTEGER(trend->rows[i].campaign), INTEGER(TREND_PAIRS),
                                 TEXT(check_names[check])),
                          take_figure, &sample, err);
        trend->rows[i].gbps = statistics_median(sample.gbps, sample.count);
        free(sample.gbps);
    }
    return status;
}

int query_card_trend(struct db *db, int campaign, const struct node_row *node,
                     const struct hca_row *hca, struct trend *out, struct error *err)
{
    *out = (struct trend){0};
    return sql_rows(
        db,
        "WITH own AS (SELECT c.campaign, c.node AS id, c.node_name AS name, c.label"
        " FROM cards now CROSS JOIN cards c ON c.machine = now.machine AND c.campaign <= ?1"
        " WHERE now.campaign = ?1 AND now.node_name = ?2 AND now.label = ?3"
        " AND c.identity = now.identity ORDER BY c.campaign DESC LIMIT ?4)"
        " SELECT campaign, coalesce(min(best), CASE WHEN max(failed) THEN 0 END) AS gbps FROM ("
        "  SELECT c.campaign, max(m.gbps) FILTER (WHERE m.test IN ('read', 'write')) AS best,"
        "   max(m.status = 'fail') AS failed"
        "  FROM own c CROSS JOIN pairs p ON p.a = c.id OR p.b = c.id"
        "  CROSS JOIN v_measurements m ON m.pair = p.id"
        "  WHERE m.\"check\" = 'rdma' AND m.from_node != m.to_node"
        "  AND (m.from_node = c.name AND m.from_hca = c.label"
        "   OR m.to_node = c.name AND m.to_hca = c.label)"
        "  GROUP BY c.campaign, m.test, m.from_node = c.name)"
        " GROUP BY campaign ORDER BY campaign",
        VALUES(INTEGER(campaign), TEXT(node->id), TEXT(hca->label), INTEGER(TREND_CAMPAIGNS)),
        &trend_row_schema, &out->rows, &out->count, err);
}
