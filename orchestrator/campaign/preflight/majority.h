/* Whether enough nodes have something, such as a program, that the others should have it too. */
#pragma once

#include "campaign/fleet/fleet.h"

struct majority {
    const struct fleet *fleet;
    size_t holders;
    int *lead; /* of the holders over the others, for each kind of node */
};

struct majority majority_create(const struct fleet *fleet);
void majority_free(struct majority *majority);

/* Call it once for each node that counts. */
void majority_count(struct majority *majority, size_t node, bool has);

/* Whether at least half of the nodes of this node's kind have it. */
bool majority_holds(const struct majority *majority, size_t node);
