/* What differs in the image, the hardware and the network of two fleets. */
#pragma once

#include "history/difference.h"
#include "history/summary.h"

/* Adds to `out->changes`, from the nodes that are counted. What only one of them stored is no
 * change. Cards are compared by GUID where `out->same_machines`. */
void fleet_facts_compare(const struct fleet_summary *before, const struct fleet_summary *after,
                         struct fleet_difference *out);
