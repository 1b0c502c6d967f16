/* Cards and nodes that pass, and yet are slower than they used to be. */
#pragma once

#include "db/amend.h"
#include "history/levels.h"

struct drifts {
    struct drift {
        const struct campaign_node *node;
        int64_t hca;
        int64_t peer;
        struct finding finding;
    } * items;
    size_t count;
};

/* `out` points into `visits`. The caller frees it, also after a failure. */
int drifts_find(struct db *db, struct campaign_nodes *visits, struct drifts *out,
                struct error *err);
void drifts_free(struct drifts *drifts);

/* One level of one node of the campaign. */
struct subject {
    const struct campaign_node *node;
    const struct level *level;
};

/* drift_finding.c: adds a line for each thing that changed since it last measured well. */
int drift_describe_changes(struct db *db, struct subject subject, struct strings *out,
                           struct error *err);

/* drift_finding.c: `witness` is a partner that did better, `peer` one that fell too; or NULL. */
void drift_file(struct drifts *out, struct subject subject, const struct strings *changes,
                const struct campaign_node *witness, const struct campaign_node *peer);
