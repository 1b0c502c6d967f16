/* Which rails the nodes of each kind have, on how many they are up, and what they are called. */
#pragma once

#include "campaign/fleet/fleet.h"

/* Sets the fleet's `census` and the names of its rails, anew each time. */
void census_take(struct fleet *fleet);

/* Whether a port of this rail that is down ought to be up. */
bool census_expects_port(const struct census *census);

/* On how many nodes of a fabric the rail is active, whatever their kind. */
size_t census_count_active(const struct fleet *fleet, size_t fabric, size_t rail);

/* By kind: the count that most nodes have; of two nodes, the greater. The caller frees it. */
size_t *census_usual_counts(const struct fleet *fleet,
                            size_t (*count_of)(const struct fleet_node *node));
