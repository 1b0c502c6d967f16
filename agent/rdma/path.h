/* How an endpoint is addressed on its fabric, and how it reaches its peer. */
#pragma once

#include "agent/rdma/endpoint.h"

/* Settles the endpoint's address and fills `out`, as schema_init left it, for the peer. */
int path_offer(struct endpoint *endpoint, struct rdma_endpoint *out, struct error *err);

/*
 * Brings the queue pairs to RTS. `peer` must have passed request_check_rail. A real HCA is made to
 * give up on a dead path, and say why, within `stall_ms`, if that is at least 4.3 s. An end that
 * dials through RDMA CM is left `unconfirmed`.
 */
int path_connect(struct endpoint *endpoint, const struct rdma_endpoint *peer, int stall_ms,
                 struct error *err);
