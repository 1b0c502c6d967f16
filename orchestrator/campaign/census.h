/* Which rails the nodes of each kind have, and on how many they are up. */
#pragma once

#include "campaign/state.h"

/* One rail among the nodes of one kind. */
struct census {
    size_t nodes;
    size_t holders;
    size_t active;
    size_t addressed;
    const struct hca *model;
    struct strings idle; /* nodes on which it is down and nothing expects it up */
};

/* By kind, and then by rail. The caller frees the result, and each `idle`. */
struct census *census_take(const struct campaign *c);

bool census_expects_port(const struct census *census);

/* switches.c: takes the ports that are down across a whole group out of use, with one finding. */
void switches_judge(struct campaign *c, const struct census *all);
