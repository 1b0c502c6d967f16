/*
 * A stand-in for libibverbs, for what Soft-RoCE cannot show: native InfiniBand, device limits,
 * error completions and drivers that hang. Requests are copied within this process, at once.
 */
#pragma once

#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "agent/rdma/verbs.h"

enum {
    STANDIN_HCAS = 4,
    STANDIN_PKEYS = 4,
    STANDIN_EVENTS = 4,
    STANDIN_FIRST_LID = 10
};

struct standin_hca {
    struct ibv_device device; /* named "standin0"... */
    struct ibv_device_attr limits;
    struct ibv_port_attr port;
    union ibv_gid gid;
    int gid_index;
    union ibv_gid second_gid; /* at index 1; the rest of its table is empty */
    uint16_t pkeys[STANDIN_PKEYS];
    int fabric;     /* what it sends to the LID of an HCA on another is lost */
    uint64_t speed; /* in units of 100 Mb/s */
    int port_speed_errno;

    /* Faults. */
    int create_qp_errno;
    size_t lockable_bytes;
    bool refuses_relaxed_ordering;
    bool refuses_dma_buf;
    bool silent; /* requests never complete */
    bool loses_data;
    int64_t flips_at; /* if not 0, it gets this byte wrong, counting all that it is asked to move */
    enum ibv_wc_status status;
    sem_t *post_waits_for;
    /* The events that wait for its next reader. Those of queues are for its newest queue pair. */
    struct ibv_async_event events[STANDIN_EVENTS];
    size_t event_count;

    /* What it was asked. */
    struct ibv_qp_attr init, rtr, rts;
    int pkey_index; /* in force */
    struct ibv_qp *newest_qp;
    unsigned access;
    uint64_t registered_address;
    int64_t requested_bytes;
    uint32_t longest_request;
    unsigned qps_used;
    atomic_int qps_made;
    uint32_t depth;
    bool signals_all;
    size_t registered_bytes;
};

extern struct standin_hca standin_hcas[STANDIN_HCAS];
extern atomic_int standin_objects; /* made and not yet destroyed */

/* Makes every HCA a healthy InfiniBand one. */
void standin_reset(void);

int standin_load(const struct verbs **out, struct error *err);
