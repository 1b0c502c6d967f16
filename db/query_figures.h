/* What a report draws from all of a campaign's measurements. Private to db/. */
#pragma once

#include "db/query.h"

enum {
    RATED_READ,
    RATED_WRITE,
    RATED_COUNT
};

/* One HCA's best figure in each test, as the sender and as the receiver; NAN for none. */
struct card_figures {
    int64_t id;
    const struct node_row *node;
    struct hca_row *hca;
    double best_gbps[RATED_COUNT][2];
    double loaded_gbps[RATED_COUNT][2]; /* the same without the pairs that ran it alone */
};

/* Given the campaign and its nodes, fills in the summary, each HCA's figures and the slowest. */
int query_figures(struct db *db, struct campaign_rows *rows, struct error *err);

/* query_ratios.c: the last two of those. */
int query_ratios(struct db *db, struct campaign_rows *rows, const struct card_figures *cards,
                 size_t count, struct error *err);
