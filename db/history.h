/* Reading across campaigns. The caller frees each `out` with schema_free, also after a failure. */
#pragma once

#include "db/db.h"
#include "db/rows.h"

/* NULL and 0 match everything. */
struct history_filter {
    char *node;
    char *hca;
    unsigned checks; /* a bit for each enum check */
    char *status;
    char *since;
    char *until;
    char *label;
    bool worst;
    int limit;
};

/* The latest `limit` campaigns or measurements, oldest first. */
int query_campaign_history(struct db *db, const struct history_filter *filter,
                           struct history_rows *out, struct error *err);
int query_measurement_history(struct db *db, const struct history_filter *filter,
                              struct history_rows *out, struct error *err);
