/*
 * A slot is the place of a port in its kind of node: its PCI address, or for a virtual function
 * that of its parent, since each pod draws another. Without PCI it is the name. Ports in one slot
 * are on one rail, and so are slots that share a subnet which tells a node's ports apart.
 */
#pragma once

#include "campaign/fleet/fleet.h"

struct slot {
    const struct fleet_port *model; /* the first port that was found in it */
    size_t kind;
    size_t follows;  /* the slot that its subnet ties it to, or NONE */
    bool usable;     /* on some node */
    bool like_rails; /* on some node it is down, and its card is of the model of a usable one */
    bool card_down;  /* and so is every port of that card */
    bool fastest;    /* on some node, no usable port is faster */
};

struct slots {
    struct slot *items;
    size_t count;
    size_t *nodes; /* those that are present, with the most ports first */
    size_t node_count;
    size_t **of_port; /* by node and port; NONE for a port that cannot be a rail */
};

void slots_find(const struct fleet *fleet, struct slots *out);
void slots_free(const struct fleet *fleet, struct slots *slots);

/* The slot that speaks for a node's port, as all that are tied to it follow it; or NONE. */
size_t slots_leader(const struct slots *slots, size_t node, size_t port);
