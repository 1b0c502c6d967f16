/*
 * Connecting through RDMA CM, the only way on iWARP. One end dials, the other accepts, and the
 * first confirms. No step waits for a later one, so one agent can take all three in turn.
 */
#pragma once

#include "agent/rdma/endpoint.h"

/* Binds to the address in spec.gid, and sets the endpoint's `cm` and `context`, which librdmacm
 * owns. */
int cm_open(struct endpoint *endpoint, struct error *err);

/* Once the queue pairs and all else on the context are gone. Accepts NULL. */
void cm_close(struct cm *cm);

int cm_port(const struct cm *cm);

/* Creates the queue pairs, and dials or accepts as spec.listens says. */
int cm_connect(struct endpoint *endpoint, const struct rdma_endpoint *peer, int stall_ms,
               struct error *err);

/* At the end that dialled: waits until the peer has accepted all. */
int cm_confirm(struct endpoint *endpoint, int stall_ms, struct error *err);
