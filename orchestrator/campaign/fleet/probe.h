/* A few packets between two nodes, to learn which of their ports can meet. */
#pragma once

#include "campaign/fleet/fleet.h"

struct probe_lane {
    const struct fleet_port *ports[2];
    bool met;
};

struct probe {
    size_t nodes[2];
    enum check check; /* CHECK_RDMA, or CHECK_PING between the addresses of the ports' GIDs */
    struct probe_lane *lanes;
    size_t lane_count;
    bool answered; /* it was carried through, so a lane that has not met has failed */
};

/* The probes that run at once. A node is in at most one of them. */
struct probes {
    struct probe *items;
    size_t count;
};

/* Takes over the probe's lanes. One without lanes is not added, and gives false. */
bool probes_add(struct probes *probes, struct probe probe);
void probes_clear(struct probes *probes);

/* Lanes beyond what one job can hold are left out. */
void probe_add_lane(struct probe *probe, const struct fleet_port *a, const struct fleet_port *b);
bool probe_has_met(const struct probe *probe);

/* Whether the node may be sent to: it is there, and nobody else is using it. */
bool probe_may_use_node(const struct fleet *fleet, size_t node);

/* Whether the port may be sent from, and can be. Accepts NULL. */
bool probe_may_use_port(const struct fleet_port *port);
