/* The HCAs, their PCI functions and their ports, and which of them carry no data. */
#pragma once

#include "agent/discover/discovery.h"

/* Lists the HCAs and their ports. */
void hcas_read(struct discovery *discovery);

/* Marks the HCAs that carry no data. */
void management_mark(struct discovery *discovery);

/* Marks the ports of multi-plane cards that are not meant to come up. */
void unused_ports_mark(struct discovery *discovery);
