/* The medians of two fleets, side by side. Private to history/. */
#pragma once

#include "db/difference.h"
#include "history/summary.h"

/*
 * Fills `out->figures` from the nodes that are counted. A bandwidth has fallen when it is under
 * `ratio` of the earlier one, and a latency when it is over fleet_figures_limit_us.
 */
void fleet_figures_compare(const struct fleet_summary *before, const struct fleet_summary *after,
                           double ratio, struct fleet_difference *out);

double fleet_figures_limit_us(double earlier_us, double ratio);
