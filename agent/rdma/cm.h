/*
 * Connecting through RDMA CM, the only way on iWARP. One end dials, the other accepts, and the
 * first confirms. No step waits for a later one, so one agent can take all three in turn.
 */
#pragma once

#include "agent/rdma/verbs.h"
#include "protocol/rdma.h"

struct cm;

struct cm_spec {
    union ibv_gid address;
    int tos; /* or UNKNOWN */
    int qps;
    bool listens;
};

/* How to make the queue pairs, and where they go. */
struct cm_queues {
    struct ibv_pd *domain;
    const struct ibv_device_attr *device;
    struct ibv_qp_init_attr wanted;
    int psn;
    struct ibv_qp **qps;
};

/* Loads librdmacm, and binds to the address. */
int cm_open(struct cm_spec spec, struct cm **out, struct error *err);

/* Once the queue pairs and all else on the context are gone. Accepts NULL. */
void cm_close(struct cm *cm);

/* Of the device that has the address, or NULL. librdmacm owns it. */
struct ibv_context *cm_context(const struct cm *cm);

int cm_port(const struct cm *cm);

/* Creates the queue pairs, and dials or accepts. */
int cm_connect(struct cm *cm, struct cm_queues queues, const struct rdma_endpoint *peer,
               int stall_ms, struct error *err);

/* At the end that dialled: waits until the peer has accepted all. */
int cm_confirm(struct cm *cm, int stall_ms, struct error *err);
