/*
 * The cluster that a scenario and its seed decide: where each node sits, and which parts are bad.
 * A card is numbered `node * RAILS + rail`. Only cards of one rail reach each other.
 */
#pragma once

#include <stdint.h>

#include "tests/fleet/model/scenario.h"

struct cluster_node {
    int group;
    int place; /* in its group, which is also its port on each leaf */
    bool a100;
};

struct cluster {
    struct scenario scenario; /* with the start of the stall drawn */
    struct cluster_node *nodes;
    int card_count, group_count, leaf_count;
    const struct plant **card_faults, **leaf_faults; /* NULL for a good part */
};

/* Fails where a fault is to be planted in more parts than are left. A part gets one at most. */
int cluster_create(const struct scenario *scenario, struct cluster **out, struct error *err);
void cluster_destroy(struct cluster *cluster);

/* The leaf switch that a card is cabled to. */
int cluster_leaf_of(const struct cluster *cluster, int card);

/* The rate of a node's ports. */
double cluster_port_gbps(const struct cluster *cluster, int node);

/* From 0 to just under 1, decided by the seed and these three numbers alone. */
double cluster_draw(const struct cluster *cluster, uint64_t a, uint64_t b, uint64_t c);
