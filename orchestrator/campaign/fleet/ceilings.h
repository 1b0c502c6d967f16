/*
 * What a rail can carry: the least of its port's rate, its share of a physical port, and its share
 * of each PCIe link on its way, all net of coding and headers. `load` has each rail
 * of the node that moves data at the same time.
 */
#pragma once

#include "campaign/fleet/fleet.h"

/* Sets each port's `line_gbps` and `limits`. */
void ceilings_find(struct fleet *fleet);

/* NAN where the port reports no rate. */
double ceiling_gbps(const struct fleet_node *node, const struct fleet_port *port,
                    struct rail_set load);

/* What holds the port under its line rate, or NULL where nothing does. */
const struct shared_limit *ceiling_limit(const struct fleet_node *node,
                                         const struct fleet_port *port, struct rail_set load);

/* What sets the ceiling, in words; NULL where it is not known. The caller frees it. */
char *ceiling_describe(const struct fleet_node *node, const struct fleet_port *port,
                       struct rail_set load);

/* The floor that the options set under a ceiling: 0 for none, and NAN where it is not known. */
double ceiling_floor_gbps(const struct settings *settings, double ceiling_gbps);

/* The payload of a full packet, which on RoCE follows from the MTU of the interface. */
int ceiling_packet_bytes(const struct node_facts *node, const struct port_facts *port);

/* Whether the port's data crosses a link of that name. */
bool ceiling_crosses(const struct fleet *fleet, const struct fleet_port *port, const char *link);
