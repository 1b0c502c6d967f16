/* Node by node, where one campaign or both come from a JSON report. */
#pragma once

#include "db/difference.h"
#include "history/summary.h"

/*
 * As review_difference, with nodes matched by ID. A report does not hold what a repair is proved
 * by, so no finding is `fixed`. The caller frees `out` with schema_free.
 */
void report_difference(const struct fleet_summary *before, const struct fleet_summary *after,
                       struct difference *out);
