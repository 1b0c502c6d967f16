/* librdmacm, loaded at run time like libibverbs, and only for a rail that needs it. */
#pragma once

#include <rdma/rdma_cma.h>

#include "common/error.h"

#define RDMACM_FUNCTIONS(X)                                                                        \
    X(create_event_channel)                                                                        \
    X(destroy_event_channel)                                                                       \
    X(get_cm_event)                                                                                \
    X(ack_cm_event)                                                                                \
    X(event_str)                                                                                   \
    X(create_id)                                                                                   \
    X(destroy_id)                                                                                  \
    X(set_option)                                                                                  \
    X(bind_addr)                                                                                   \
    X(get_src_port)                                                                                \
    X(listen)                                                                                      \
    X(resolve_addr)                                                                                \
    X(resolve_route)                                                                               \
    X(create_qp)                                                                                   \
    X(connect)                                                                                     \
    X(accept)                                                                                      \
    X(reject)

#define RDMACM_MEMBER(name) __typeof__(rdma_##name) *(name);

struct rdmacm {
    RDMACM_FUNCTIONS(RDMACM_MEMBER)
};

/* Loads the library once and for good. Any thread may call it. */
int rdmacm_load(const struct rdmacm **out, struct error *err);
