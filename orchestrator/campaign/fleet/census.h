/* Which rails the nodes of each kind have, on how many they are up, and what they are called. */
#pragma once

#include "campaign/fleet/fleet.h"

/* Sets the fleet's `census` and the names of its rails, anew each time. */
void census_take(struct fleet *fleet);

/* Whether a port of this rail that is down ought to be up. */
bool census_expects_port(const struct census *census);
