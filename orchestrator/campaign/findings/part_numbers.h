/* What a vendor asks for: the part and serial numbers of what a finding names. */
#pragma once

#include "campaign/fleet/fleet.h"
#include "model/arena.h"

void part_numbers_add(struct arena *arena, const struct fleet *fleet, struct finding *finding);

/* The place of the node's port that the finding names, or NONE. */
size_t part_numbers_port_of(const struct fleet_node *node, const struct finding *finding);
