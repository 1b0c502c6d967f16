/* Reading. The caller frees each `out` with schema_free, also after a failure. */
#pragma once

#include "db/db.h"
#include "db/rows.h"

/* Sets `*found` to `wanted`, or to the latest campaign for UNKNOWN; to UNKNOWN if there is none. */
int query_find_campaign(struct db *db, int wanted, int *found, struct error *err);

/* Adds "GUID/PORT" for each HCA that was in use when the node was last reached. */
/* With `judged`, only those that got a verdict. */
int query_ports_in_use(struct db *db, const char *node, bool judged, struct strings *out,
                       struct error *err);

/* Every query between these two sees the database as it was at the first. */
int query_begin(struct db *db, struct error *err);
int query_end(struct db *db, int status, struct error *err);

int query_campaign(struct db *db, int campaign, struct campaign_rows *out, struct error *err);

/* Fills `out->measurements`. */
int query_pair_measurements(struct db *db, const struct pair_row *pair, struct history_rows *out,
                            struct error *err);
