/*
 * libibverbs, loaded at run time, so that a node without it gets a finding and not a loader error.
 * The data path (ibv_post_send, ibv_poll_cq, ibv_req_notify_cq) is inline and needs no symbol.
 */
#pragma once

#include <infiniband/verbs.h>
#include <stdbool.h>

#include "common/error.h"

/* Each function, with the version of its symbol that <infiniband/verbs.h> describes. */
#define VERBS_FUNCTIONS(X)                                                                         \
    X(get_device_list, "1.1")                                                                      \
    X(free_device_list, "1.1")                                                                     \
    X(get_device_name, "1.1")                                                                      \
    X(open_device, "1.1")                                                                          \
    X(close_device, "1.1")                                                                         \
    X(query_device, "1.1")                                                                         \
    X(query_port, "1.1")                                                                           \
    X(query_gid, "1.1")                                                                            \
    X(query_pkey, "1.1")                                                                           \
    X(alloc_pd, "1.1")                                                                             \
    X(dealloc_pd, "1.1")                                                                           \
    X(reg_mr, "1.1")                                                                               \
    X(dereg_mr, "1.1")                                                                             \
    X(create_comp_channel, "1.0")                                                                  \
    X(destroy_comp_channel, "1.0")                                                                 \
    X(create_cq, "1.1")                                                                            \
    X(destroy_cq, "1.1")                                                                           \
    X(get_cq_event, "1.1")                                                                         \
    X(ack_cq_events, "1.1")                                                                        \
    X(create_qp, "1.1")                                                                            \
    X(modify_qp, "1.1")                                                                            \
    X(destroy_qp, "1.1")                                                                           \
    X(get_async_event, "1.1")                                                                      \
    X(ack_async_event, "1.1")                                                                      \
    X(wc_status_str, "1.1")

#define VERBS_MEMBER(name, version) __typeof__(ibv_##name) *(name);

struct verbs {
    VERBS_FUNCTIONS(VERBS_MEMBER)
    /* NULL in older libraries. */
    VERBS_MEMBER(reg_mr_iova2, "1.8")
    struct ibv_mr *(*reg_dmabuf_mr)(struct ibv_pd *domain, uint64_t offset, size_t length,
                                    uint64_t iova, int fd, int access);
    int (*query_port_speed)(struct ibv_context *context, uint32_t port, uint64_t *speed);
};

typedef int verbs_load_fn(const struct verbs **out, struct error *err);

/* Loads the library once and for good. Any thread may call it. */
int verbs_load(const struct verbs **out, struct error *err);

/* What the macro ibv_query_port does. Returns 0 or an errno. */
int verbs_query_port(const struct verbs *verbs, struct ibv_context *context, int port,
                     struct ibv_port_attr *out);

/*
 * The port's effective speed, which may be more than its width and lane speed say, as on a bond or
 * a multi-plane card. NAN where the library, the provider or the kernel cannot tell, or it is 0.
 */
double verbs_port_gbps(const struct verbs *verbs, struct ibv_context *context, int port);

/* The errno behind a status that is not 0: providers return it, its negative, or -1 with errno. */
int verbs_errno(int status);

bool verbs_gid_is_ipv4(const union ibv_gid *gid);

/* Reads an IPv6 address, or an IPv4 one as the GID that stands for it. */
bool verbs_gid_parse(const char *text, union ibv_gid *out);
