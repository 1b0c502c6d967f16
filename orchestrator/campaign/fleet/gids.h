/* Which of its GIDs a port sends from. */
#pragma once

#include "campaign/fleet/fleet.h"

/* Sets each port's `gid`. */
void gids_choose(struct fleet *fleet);

/* The subnet of the port's `gid`, or NULL. */
const char *gids_subnet(const struct fleet_port *port);

/* The indexes with which two ports are to meet. */
void gids_for_pair(const struct fleet *fleet, const struct fleet_port *const ports[2],
                   int indexes[2]);
