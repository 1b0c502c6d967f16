/* How the nodes relate: which are alike, which share a switch, and which are one machine. */
#pragma once

#include "campaign/fleet/fleet.h"

/* Sets each node's kind and group, and takes aliases out. */
void nodes_classify(struct fleet *fleet);

/* Sets `order` and each node's place, from its fabric and group. */
void nodes_order(struct fleet *fleet);

/* Sets each node's `kind` anew. Nodes on separate fabrics are never alike. */
void nodes_find_kinds(struct fleet *fleet);
