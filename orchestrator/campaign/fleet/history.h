/* What earlier campaigns say of the ports. */
#pragma once

#include "campaign/fleet/fleet.h"

/* Sets each port's `owed`, `worked_before` and `judged_before`. */
void history_mark(struct fleet *fleet);
