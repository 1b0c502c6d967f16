/* What earlier campaigns showed, to set beside a report. The caller frees with schema_free. */
#pragma once

#include "db/query.h"

enum {
    TREND_CAMPAIGNS = 16
};

struct trend_row {
    int campaign;
    char *started;
    char *label;
    enum campaign_status status;
    int node_count;
    int faults;
    int warnings;
    double gbps;
};

/* Oldest first, and the campaign itself last. */
struct trend {
    struct trend_row *rows;
    size_t count;
    bool of_shape; /* the earlier ones had other nodes, of the same shape */
};

extern const struct schema trend_schema;

/*
 * The latest campaigns that share a node with this one; failing those, a shape. `gbps` is the
 * median read of HCAs like `hca` of `node`, either of which may be NULL.
 */
int query_fleet_trend(struct db *db, int campaign, const struct node_row *node,
                      const struct hca_row *hca, struct trend *out, struct error *err);

/*
 * Sets each `gbps` to that campaign's median in the check, passed or not, or to NAN. Follow-ups do
 * not count, and of a large campaign only the first pairs do.
 */
int query_check_trend(struct db *db, enum check check, struct trend *trend, struct error *err);

/*
 * The latest campaigns that measured this card in this node, whatever their names then. Only
 * `campaign` and `gbps` are filled: the lowest of its best figures, and 0 where it failed with
 * none.
 */
int query_card_trend(struct db *db, int campaign, const struct node_row *node,
                     const struct hca_row *hca, struct trend *out, struct error *err);
