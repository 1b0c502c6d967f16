#include "agent/rdma/cm.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <rdma/rdma_cma.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "agent/os/library.h"
#include "agent/rdma/memory.h"
#include "common/clock.h"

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
#define SYMBOL(name) {"rdma_" #name, offsetof(struct rdmacm, name)},

static struct rdmacm {
    RDMACM_FUNCTIONS(RDMACM_MEMBER)
} rdmacm;

static const struct symbol symbols[] = {RDMACM_FUNCTIONS(SYMBOL){NULL}};
static struct library library = {"librdmacm.so.1", "librdmacm, which iWARP needs,",
                                 "rdma-core",      symbols,
                                 &rdmacm,          .lock = PTHREAD_MUTEX_INITIALIZER};

enum {
    RETRIES = 7
};

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

struct cm {
    struct cm_spec spec;
    struct cm_queues queues;
    struct rdma_event_channel *events; /* does not block */
    struct rdma_cm_id *bound;
    struct rdma_cm_id *ids[RDMA_QPS_MAX];
    int64_t deadline_ms;
};

/* What outlasts an event. */
struct event {
    struct rdma_cm_id *id;
    uint32_t token;
};

static union address address_of(const union ibv_gid *gid, int port)
{
    union address address = {.v6 = {.sin6_family = AF_INET6, .sin6_port = htons((uint16_t)port)}};

    if (!verbs_gid_is_ipv4(gid)) {
        memcpy(&address.v6.sin6_addr, gid->raw, sizeof gid->raw);
        return address;
    }
    address.v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons((uint16_t)port)};
    memcpy(&address.v4.sin_addr, gid->raw + 12, sizeof address.v4.sin_addr);
    return address;
}

static int create_id(const struct cm *cm, struct rdma_cm_id **out, struct error *err)
{
    uint8_t tos = (uint8_t)cm->spec.tos;

    if (rdmacm.create_id(cm->events, out, NULL, RDMA_PS_TCP) < 0)
        return error_errno(err, errno, "cannot create an RDMA CM identifier");
    if (cm->spec.tos != UNKNOWN &&
        rdmacm.set_option(*out, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &tos, sizeof tos) < 0)
        return error_errno(err, errno, "cannot set the ToS");
    return 0;
}

static int bind_and_listen(struct cm *cm, struct error *err)
{
    union address own = address_of(&cm->spec.address, 0);

    cm->events = rdmacm.create_event_channel();
    if (!cm->events || fcntl(cm->events->fd, F_SETFL, O_NONBLOCK) < 0)
        return error_errno(err, errno, "cannot open /dev/infiniband/rdma_cm (load rdma_ucm)");
    if (create_id(cm, &cm->bound, err) < 0)
        return -1;
    if (rdmacm.bind_addr(cm->bound, &own.any) < 0)
        return error_errno(err, errno, "RDMA CM cannot bind to the interface's address");
    if (cm->spec.listens && rdmacm.listen(cm->bound, cm->spec.qps) < 0)
        return error_errno(err, errno, "RDMA CM cannot listen");
    return 0;
}

int cm_open(struct cm_spec spec, struct cm **out, struct error *err)
{
    struct cm *cm = xcalloc(1, sizeof *cm);

    cm->spec = spec;
    if (library_load(&library, err) < 0 || bind_and_listen(cm, err) < 0) {
        cm_close(cm);
        return -1;
    }
    *out = cm;
    return 0;
}

struct ibv_context *cm_context(const struct cm *cm)
{
    return cm->bound->verbs;
}

void cm_close(struct cm *cm)
{
    if (!cm)
        return;
    for (size_t i = 0; i < RDMA_QPS_MAX && cm->ids[i]; i++)
        rdmacm.destroy_id(cm->ids[i]);
    if (cm->bound)
        rdmacm.destroy_id(cm->bound);
    if (cm->events)
        rdmacm.destroy_event_channel(cm->events);
    free(cm);
}

int cm_port(const struct cm *cm)
{
    return ntohs(rdmacm.get_src_port(cm->bound));
}

static const char *event_cause(enum rdma_cm_event_type type)
{
    switch (type) {
    case RDMA_CM_EVENT_ADDR_ERROR:
        return "its address does not answer on this rail";
    case RDMA_CM_EVENT_ROUTE_ERROR:
        return "this rail has no route to it";
    case RDMA_CM_EVENT_REJECTED:
        return "the connection was refused; check the firewalls";
    default:
        return "the connection failed; check the link, the route and the firewalls";
    }
}

/* At the listening end, what becomes of earlier connections is for the dialling end to report. */
static int await_event(const struct cm *cm, enum rdma_cm_event_type wanted, struct event *out,
                       struct error *err)
{
    struct rdma_cm_event *event, seen;

    for (;;) {
        int64_t left_ms = cm->deadline_ms - clock_now_ms();

        if (rdmacm.get_cm_event(cm->events, &event) < 0) {
            if (errno != EAGAIN && errno != EINTR)
                return error_errno(err, errno, "cannot read RDMA CM's events");
            if (left_ms <= 0)
                return error_set(err, "RDMA CM heard nothing from it in time; check the link, "
                                      "the route and the firewalls");
            poll(&(struct pollfd){cm->events->fd, POLLIN, 0}, 1, (int)left_ms);
            continue;
        }
        seen = *event;
        *out = (struct event){.id = seen.id};
        if (seen.event == RDMA_CM_EVENT_CONNECT_REQUEST &&
            seen.param.conn.private_data_len >= sizeof out->token)
            memcpy(&out->token, seen.param.conn.private_data, sizeof out->token);
        rdmacm.ack_cm_event(event);
        if (seen.event == wanted)
            return 0;
        if (!cm->spec.listens)
            return error_set(err, "%s (%s, status %d)", event_cause(seen.event),
                             rdmacm.event_str(seen.event), seen.status);
    }
}

static int create_qp(struct cm *cm, int i, struct error *err)
{
    struct ibv_qp_init_attr wanted = cm->queues.wanted;

    if (rdmacm.create_qp(cm->ids[i], cm->queues.domain, &wanted) < 0)
        return memory_error(err, errno, "cannot create a queue pair");
    cm->queues.qps[i] = cm->ids[i]->qp;
    return 0;
}

static struct rdma_conn_param terms_with(const struct cm *cm, const struct rdma_endpoint *peer)
{
    return (struct rdma_conn_param){
        .responder_resources = (uint8_t)MIN(cm->queues.device->max_qp_rd_atom, UINT8_MAX),
        .initiator_depth = (uint8_t)MIN(cm->queues.device->max_qp_init_rd_atom, peer->max_reads),
        .retry_count = RETRIES,
        .rnr_retry_count = RETRIES,
    };
}

static int resolve(struct cm *cm, int i, union address to, int stall_ms, struct error *err)
{
    union address own = address_of(&cm->spec.address, 0);
    struct event seen;

    if (create_id(cm, &cm->ids[i], err) < 0)
        return -1;
    if (rdmacm.resolve_addr(cm->ids[i], &own.any, &to.any, stall_ms) < 0)
        return error_errno(err, errno, "this rail has no route to it");
    if (await_event(cm, RDMA_CM_EVENT_ADDR_RESOLVED, &seen, err) < 0)
        return -1;
    if (rdmacm.resolve_route(cm->ids[i], stall_ms) < 0)
        return error_errno(err, errno, "this rail has no route to it");
    return await_event(cm, RDMA_CM_EVENT_ROUTE_RESOLVED, &seen, err);
}

/* The listener's PSN is of no other use here, and tells its peer from a stranger. */
static int dial(struct cm *cm, const struct rdma_endpoint *peer, int stall_ms, struct error *err)
{
    struct rdma_conn_param terms = terms_with(cm, peer);
    uint32_t token = htonl((uint32_t)peer->psn);
    union ibv_gid gid;

    inet_pton(AF_INET6, peer->gid, gid.raw);
    terms.private_data = &token;
    terms.private_data_len = sizeof token;
    for (int i = 0; i < cm->spec.qps; i++)
        if (resolve(cm, i, address_of(&gid, peer->cm_port), stall_ms, err) < 0 ||
            create_qp(cm, i, err) < 0)
            return -1;
    for (int i = 0; i < cm->spec.qps; i++)
        if (rdmacm.connect(cm->ids[i], &terms) < 0)
            return error_errno(err, errno, "the driver refused the path");
    return 0;
}

static int accept_all(struct cm *cm, const struct rdma_endpoint *peer, struct error *err)
{
    struct rdma_conn_param terms = terms_with(cm, peer);

    for (int i = 0; i < cm->spec.qps;) {
        struct event seen = {0};

        if (await_event(cm, RDMA_CM_EVENT_CONNECT_REQUEST, &seen, err) < 0)
            return -1;
        if (seen.token != htonl((uint32_t)cm->queues.psn)) {
            rdmacm.reject(seen.id, NULL, 0);
            rdmacm.destroy_id(seen.id);
            continue;
        }
        cm->ids[i] = seen.id;
        if (create_qp(cm, i++, err) < 0)
            return -1;
        if (rdmacm.accept(seen.id, &terms) < 0)
            return error_errno(err, errno, "cannot accept its connection");
    }
    return 0;
}

int cm_connect(struct cm *cm, struct cm_queues queues, const struct rdma_endpoint *peer,
               int stall_ms, struct error *err)
{
    cm->queues = queues;
    cm->deadline_ms = clock_now_ms() + stall_ms;
    return cm->spec.listens ? accept_all(cm, peer, err) : dial(cm, peer, stall_ms, err);
}

int cm_confirm(struct cm *cm, int stall_ms, struct error *err)
{
    struct event seen;

    cm->deadline_ms = clock_now_ms() + stall_ms;
    for (int i = 0; i < cm->spec.qps; i++)
        if (await_event(cm, RDMA_CM_EVENT_ESTABLISHED, &seen, err) < 0)
            return error_prefix(err, "cannot connect to the peer");
    return 0;
}
