/* What is at the other end of each cable, and whether it lets the port's packets in. */
#pragma once

#include "agent/discover/inspector.h"

/* The state of 802.1X, as wpa_supplicant tells it. */
void inspect_dot1x(struct inspector *inspector, struct node_facts *node);

/* The switch, by LLDP, or by asking an InfiniBand neighbour. */
void inspect_lldp(struct inspector *inspector, struct node_facts *node);
void inspect_infiniband(struct inspector *inspector, struct node_facts *node);
