/* Two campaigns as fleets: which figures fell, what changed with them, and what to run next. */
#pragma once

#include "history/difference.h"
#include "history/summary.h"

/*
 * Compares the nodes that are counted. A figure has fallen when it is worse than `ratio` allows.
 * `options` names those that bear on figures. The caller frees `out` with schema_free.
 */
void fleets_compare(const struct fleet_summary *before, const struct fleet_summary *after,
                    double ratio, const struct strings *options, struct fleet_difference *out);

/*
 * Fills `out->fleets` for `diff`. If `after` has only machines of `before`, the others of `before`
 * are no longer counted.
 */
void fleets_add_to_difference(struct fleet_summary *before, const struct fleet_summary *after,
                              const struct strings *options, struct difference *out);

/* The campaign that would narrow down the cause of a fall. */
const char *fleets_next_campaign(const struct fleet_difference *difference);

/* The latency above which an earlier one has risen by more than `ratio` allows. */
double fleets_limit_us(double earlier_us, double ratio);
