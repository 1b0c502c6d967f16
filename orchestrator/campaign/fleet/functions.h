/* The PCI functions of one node: which share a cable, and which are no ports of their own. */
#pragma once

#include "campaign/fleet/fleet.h"

/* Whether two ports of one node send over the same cable. */
bool functions_share_port(const struct fleet_node *node, const struct fleet_port *a,
                          const struct fleet_port *b);

/* Gives a role to each port that cannot be a rail whatever the other nodes' ports are. */
void functions_assign_roles(struct fleet *fleet);
