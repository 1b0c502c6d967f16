/* Compares two campaigns node by node. The caller frees each `out`, also after a failure. */
#pragma once

#include "history/difference.h"
#include "history/summary.h"

/* Two of the database. Nothing is stored. */
int diff_campaigns(struct db *db, int before, int after, struct difference *out, struct error *err);

/*
 * Where one or both come from a JSON report. Nodes are matched by ID. A report does not hold what a
 * repair is proved by, so no finding is `fixed`.
 */
void diff_summaries(const struct fleet_summary *before, const struct fleet_summary *after,
                    struct difference *out);
