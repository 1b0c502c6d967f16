/*
 * One end of one rail: a device, a buffer and queue pairs. Any of these calls may hang in a driver,
 * so they run under a watchdog. Those that return a symptom set `err` unless it is SYMPTOM_NONE.
 */
#pragma once

#include "agent/rdma/memory.h"
#include "agent/rdma/partition.h"
#include "agent/rdma/pattern.h"
#include "protocol/rdma.h"

enum addressing {
    ADDRESS_BY_INDEX,
    ADDRESS_BY_GID, /* `gid` and `roce_v2` say which; gid_index is where it was last seen */
    ADDRESS_BY_CM,  /* `gid` holds an IP address */
};

/* UNKNOWN leaves gid_index, numa, tos, sl and pkey to the endpoint. */
struct endpoint_spec {
    char hca[IBV_SYSFS_NAME_MAX];
    int port;
    enum addressing addressing;
    int gid_index;
    union ibv_gid gid;
    bool roce_v2;
    bool listens; /* it is side 1: through RDMA CM, it accepts and its peer dials */
    bool reach;   /* as in struct rdma_open */
    int numa;
    bool on_gpu;
    struct gpu_choice gpu;
    int tos;
    int sl;
    int pkey;
    int qps;
    struct memory_share share;
};

/* The other end, and what both can do. */
struct peer {
    uint64_t address;
    uint32_t rkey;
    int64_t span_bytes; /* the smaller buffer */
    int64_t max_message_bytes;
    int mtu_bytes;
};

struct endpoint {
    struct endpoint_spec spec;
    const struct verbs *verbs;
    struct cm *cm; /* with ADDRESS_BY_CM */
    struct ibv_context *context;
    struct ibv_device_attr device;
    struct ibv_port_attr port;
    struct ibv_pd *domain;
    struct ibv_comp_channel *channel; /* does not block */
    struct ibv_cq *completions;
    struct ibv_qp *qps[RDMA_QPS_MAX];
    int depth;
    struct memory memory;
    struct pattern_history patterns;
    struct partitions partitions;
    union ibv_gid gid;
    int psn;
    bool connected;
    bool unconfirmed; /* it has dialled through RDMA CM */
    struct peer peer;
};

/*
 * Brings the queue pairs to INIT, whatever the state of the port; RDMA CM makes them only as it
 * connects. The caller owns `out`.
 */
enum symptom endpoint_open(const struct verbs *verbs, const struct endpoint_spec *spec,
                           struct endpoint **out, struct error *err);

/* Accepts NULL. */
void endpoint_destroy(struct endpoint *endpoint);

struct ibv_qp_init_attr endpoint_qp_wanted(const struct endpoint *endpoint);

/* The half of both buffers that a side writes, when both do at once. It must be connected. */
struct extent endpoint_half(const struct endpoint *endpoint, int side);

bool endpoint_is_iwarp(const struct endpoint *endpoint);

/* Stops all traffic for good. */
void endpoint_halt(struct endpoint *endpoint);

/*
 * What has gone wrong with the device, port or queues since the last call, in words that the caller
 * frees; or NULL. It never waits. These asynchronous events are all that the end which only serves
 * requests learns of a failure, and tell a port's or a device's failure from the path's.
 */
char *endpoint_take_events(const struct endpoint *endpoint);
