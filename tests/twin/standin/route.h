/* What the modelled fabric joins. */
#pragma once

#include "tests/twin/standin/model.h"

/* Finds the next hop's MAC address, as the kernel does on a move to RTR. Returns 0 or an errno. */
int route_resolve(const struct qp_slot *own);

/* Whether packets pass both ways between two queue pairs that address each other. */
bool route_joins(const struct qp_slot *a, const struct qp_slot *b);

/* The queue pair that would answer a request of this one now, or NULL. */
struct qp_slot *route_responder(const struct qp_slot *own, uint32_t own_number);

bool route_is_ipv4(const uint8_t *gid);
