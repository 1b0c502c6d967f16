/* What joins interfaces to RDMA ports, and what a port learns from its interfaces. */
#pragma once

#include "agent/discover/discovery.h"

/* Gives each interface its HCA and port, and each port its interfaces. */
void netdevs_attach(struct discovery *discovery);

/* Gives each Ethernet port its true rate, and a LAG its members. */
void port_rates_read(struct discovery *discovery);

/* Marks the interface of the best default route, and the ports under it. */
void front_end_mark(struct discovery *discovery);
