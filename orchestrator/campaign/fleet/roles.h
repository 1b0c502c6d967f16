/*
 * Which ports are rails, going by their state on all similar nodes. One rule is behind the cases: a
 * port that jobs could use is left out only for a port that is at least as fast.
 */
#pragma once

#include "campaign/fleet/fleet.h"

/* Gives each port its role, and each rail its doubt. Ports stay on their rails for now. */
void roles_decide(struct fleet *fleet);

/* Takes the ports that are no rails off theirs, and drops the rails that are left empty. */
void roles_drop_others(struct fleet *fleet);
