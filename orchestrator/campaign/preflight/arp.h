/*
 * Rails in one subnet. By default Linux answers ARP for any of its addresses on any interface, so
 * a peer may send one rail's traffic to another rail's card.
 */
#pragma once

#include "campaign/preflight/preflight.h"

void arp_judge(struct preflight *p, size_t place);
