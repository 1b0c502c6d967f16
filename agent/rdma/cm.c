#include "agent/rdma/cm.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "agent/rdma/rdmacm.h"
#include "common/clock.h"

enum {
    RETRIES = 7
};

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

struct cm {
    const struct rdmacm *lib;
    struct rdma_event_channel *events; /* does not block */
    struct rdma_cm_id *bound;
    struct rdma_cm_id *ids[RDMA_QPS_MAX];
    int64_t deadline_ms;
};

/* What outlasts an event. */
struct news {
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

static int create_id(const struct endpoint *ep, struct rdma_cm_id **out, struct error *err)
{
    const struct cm *cm = ep->cm;
    uint8_t tos = (uint8_t)ep->spec.tos;

    if (cm->lib->create_id(cm->events, out, NULL, RDMA_PS_TCP) < 0)
        return error_errno(err, errno, "cannot create an RDMA CM identifier");
    if (ep->spec.tos != UNKNOWN &&
        cm->lib->set_option(*out, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &tos, sizeof tos) < 0)
        return error_errno(err, errno, "cannot set the ToS");
    return 0;
}

int cm_open(struct endpoint *endpoint, struct error *err)
{
    const struct endpoint_spec *spec = &endpoint->spec;
    union address own = address_of(&spec->gid, 0);
    struct cm *cm = endpoint->cm = xcalloc(1, sizeof *cm);
    struct ibv_context *context;

    if (rdmacm_load(&cm->lib, err) < 0)
        return -1;
    cm->events = cm->lib->create_event_channel();
    if (!cm->events || fcntl(cm->events->fd, F_SETFL, O_NONBLOCK) < 0)
        return error_errno(err, errno, "cannot open /dev/infiniband/rdma_cm (load rdma_ucm)");
    if (create_id(endpoint, &cm->bound, err) < 0)
        return -1;
    if (cm->lib->bind_addr(cm->bound, &own.any) < 0)
        return error_errno(err, errno, "RDMA CM cannot bind to the interface's address");
    context = cm->bound->verbs;
    if (!context || !text_equal(endpoint->verbs->get_device_name(context->device), spec->hca))
        return error_set(err, "RDMA CM puts the interface's address on another device; "
                              "give each interface an address of its own");
    if (spec->listens && cm->lib->listen(cm->bound, spec->qps) < 0)
        return error_errno(err, errno, "RDMA CM cannot listen");
    endpoint->context = context;
    return 0;
}

void cm_close(struct cm *cm)
{
    if (!cm)
        return;
    for (size_t i = 0; i < RDMA_QPS_MAX && cm->ids[i]; i++)
        cm->lib->destroy_id(cm->ids[i]);
    if (cm->bound)
        cm->lib->destroy_id(cm->bound);
    if (cm->events)
        cm->lib->destroy_event_channel(cm->events);
    free(cm);
}

int cm_port(const struct cm *cm)
{
    return ntohs(cm->lib->get_src_port(cm->bound));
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
static int await_event(const struct endpoint *ep, enum rdma_cm_event_type wanted, struct news *out,
                       struct error *err)
{
    const struct cm *cm = ep->cm;
    struct rdma_cm_event *event, seen;

    for (;;) {
        int64_t left_ms = cm->deadline_ms - clock_now_ms();

        if (cm->lib->get_cm_event(cm->events, &event) < 0) {
            if (errno != EAGAIN && errno != EINTR)
                return error_errno(err, errno, "cannot read RDMA CM's events");
            if (left_ms <= 0)
                return error_set(err, "RDMA CM heard nothing from it in time; check the link, "
                                      "the route and the firewalls");
            poll(&(struct pollfd){cm->events->fd, POLLIN, 0}, 1, (int)left_ms);
            continue;
        }
        seen = *event;
        *out = (struct news){.id = seen.id};
        if (seen.event == RDMA_CM_EVENT_CONNECT_REQUEST &&
            seen.param.conn.private_data_len >= sizeof out->token)
            memcpy(&out->token, seen.param.conn.private_data, sizeof out->token);
        cm->lib->ack_cm_event(event);
        if (seen.event == wanted)
            return 0;
        if (!ep->spec.listens)
            return error_set(err, "%s (%s, status %d)", event_cause(seen.event),
                             cm->lib->event_str(seen.event), seen.status);
    }
}

static int create_qp(struct endpoint *ep, int i, struct error *err)
{
    struct ibv_qp_init_attr wanted = endpoint_qp_wanted(ep);

    if (ep->cm->lib->create_qp(ep->cm->ids[i], ep->domain, &wanted) < 0)
        return memory_error(err, errno, "cannot create a queue pair");
    ep->qps[i] = ep->cm->ids[i]->qp;
    return 0;
}

static struct rdma_conn_param terms_with(const struct endpoint *ep,
                                         const struct rdma_endpoint *peer)
{
    return (struct rdma_conn_param){
        .responder_resources = (uint8_t)MIN(ep->device.max_qp_rd_atom, UINT8_MAX),
        .initiator_depth = (uint8_t)MIN(ep->device.max_qp_init_rd_atom, peer->max_reads),
        .retry_count = RETRIES,
        .rnr_retry_count = RETRIES,
    };
}

static int resolve(struct endpoint *ep, int i, union address to, int stall_ms, struct error *err)
{
    struct cm *cm = ep->cm;
    union address own = address_of(&ep->spec.gid, 0);
    struct news news;

    if (create_id(ep, &cm->ids[i], err) < 0)
        return -1;
    if (cm->lib->resolve_addr(cm->ids[i], &own.any, &to.any, stall_ms) < 0)
        return error_errno(err, errno, "this rail has no route to it");
    if (await_event(ep, RDMA_CM_EVENT_ADDR_RESOLVED, &news, err) < 0)
        return -1;
    if (cm->lib->resolve_route(cm->ids[i], stall_ms) < 0)
        return error_errno(err, errno, "this rail has no route to it");
    return await_event(ep, RDMA_CM_EVENT_ROUTE_RESOLVED, &news, err);
}

/* The listener's PSN is of no other use here, and tells its peer from a stranger. */
static int dial(struct endpoint *ep, const struct rdma_endpoint *peer, int stall_ms,
                struct error *err)
{
    struct rdma_conn_param terms = terms_with(ep, peer);
    uint32_t token = htonl((uint32_t)peer->psn);
    union ibv_gid gid;

    inet_pton(AF_INET6, peer->gid, gid.raw);
    terms.private_data = &token;
    terms.private_data_len = sizeof token;
    for (int i = 0; i < ep->spec.qps; i++)
        if (resolve(ep, i, address_of(&gid, peer->cm_port), stall_ms, err) < 0 ||
            create_qp(ep, i, err) < 0)
            return -1;
    for (int i = 0; i < ep->spec.qps; i++)
        if (ep->cm->lib->connect(ep->cm->ids[i], &terms) < 0)
            return error_errno(err, errno, "the driver refused the path");
    return 0;
}

static int accept_all(struct endpoint *ep, const struct rdma_endpoint *peer, struct error *err)
{
    struct rdma_conn_param terms = terms_with(ep, peer);
    struct cm *cm = ep->cm;

    for (int i = 0; i < ep->spec.qps;) {
        struct news news = {0};

        if (await_event(ep, RDMA_CM_EVENT_CONNECT_REQUEST, &news, err) < 0)
            return -1;
        if (news.token != htonl((uint32_t)ep->psn)) {
            cm->lib->reject(news.id, NULL, 0);
            cm->lib->destroy_id(news.id);
            continue;
        }
        cm->ids[i] = news.id;
        if (create_qp(ep, i++, err) < 0)
            return -1;
        if (cm->lib->accept(news.id, &terms) < 0)
            return error_errno(err, errno, "cannot accept its connection");
    }
    return 0;
}

int cm_connect(struct endpoint *endpoint, const struct rdma_endpoint *peer, int stall_ms,
               struct error *err)
{
    endpoint->cm->deadline_ms = clock_now_ms() + stall_ms;
    return endpoint->spec.listens ? accept_all(endpoint, peer, err)
                                  : dial(endpoint, peer, stall_ms, err);
}

int cm_confirm(struct endpoint *endpoint, int stall_ms, struct error *err)
{
    struct news news;

    endpoint->cm->deadline_ms = clock_now_ms() + stall_ms;
    for (int i = 0; i < endpoint->spec.qps; i++)
        if (await_event(endpoint, RDMA_CM_EVENT_ESTABLISHED, &news, err) < 0)
            return error_prefix(err, "cannot connect to the peer");
    return 0;
}
