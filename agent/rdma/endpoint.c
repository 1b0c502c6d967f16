#include "agent/rdma/endpoint.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>

#include "agent/rdma/cm.h"
#include "agent/rdma/hca.h"

static int open_device(struct endpoint *ep, struct error *err)
{
    struct ibv_device **devices = ep->verbs->get_device_list(NULL), *found = NULL;
    int errnum = errno;

    for (size_t i = 0; devices && devices[i] && !found; i++)
        if (text_equal(ep->verbs->get_device_name(devices[i]), ep->spec.hca))
            found = devices[i];
    if (found) {
        ep->context = ep->verbs->open_device(found);
        errnum = errno;
    }
    if (devices)
        ep->verbs->free_device_list(devices);
    if (ep->context)
        return 0;
    if (hca_check_files("", ep->spec.hca, err) < 0)
        return -1;
    if (found || !devices)
        return memory_error(err, errnum, found ? "cannot open the device" : "cannot list devices");
    return error_set(err, "the kernel has the device but libibverbs does not know it; install its "
                          "provider (ibverbs-providers or OFED)");
}

static int open_by_cm(struct endpoint *ep, struct error *err)
{
    const struct endpoint_spec *spec = &ep->spec;

    if (cm_open((struct cm_spec){spec->gid, spec->tos, spec->qps, spec->listens}, &ep->cm, err) < 0)
        return -1;
    ep->context = cm_context(ep->cm);
    if (ep->context && text_equal(ep->verbs->get_device_name(ep->context->device), spec->hca))
        return 0;
    return error_set(err, "RDMA CM puts the interface's address on another device; "
                          "give each interface an address of its own");
}

static int query(struct endpoint *ep, struct error *err)
{
    int status = ep->verbs->query_device(ep->context, &ep->device);

    if (status)
        return error_errno(err, verbs_errno(status), "cannot query the device");
    if (ep->spec.port > ep->device.phys_port_cnt)
        return error_set(err, "the device has no port %d", ep->spec.port);
    status = verbs_query_port(ep->verbs, ep->context, ep->spec.port, &ep->port);
    return status ? error_errno(err, status, "cannot query port %d", ep->spec.port) : 0;
}

static int create_completions(struct endpoint *ep, struct error *err)
{
    int room = MIN(ep->device.max_qp_wr, ep->device.max_cqe / ep->spec.qps);

    ep->depth = MAX(1, MIN(ep->spec.share.depth, room));
    ep->domain = ep->verbs->alloc_pd(ep->context);
    if (!ep->domain)
        return error_errno(err, errno, "cannot allocate a protection domain");
    ep->channel = ep->verbs->create_comp_channel(ep->context);
    if (!ep->channel || fcntl(ep->channel->fd, F_SETFL, O_NONBLOCK) < 0)
        return error_errno(err, errno, "cannot create a completion channel");
    /* After an error every request completes, whether it asked to or not. */
    ep->completions =
        ep->verbs->create_cq(ep->context, ep->depth * ep->spec.qps, NULL, ep->channel, 0);
    return ep->completions ? 0 : memory_error(err, errno, "cannot create a completion queue");
}

struct ibv_qp_init_attr endpoint_qp_wanted(const struct endpoint *endpoint)
{
    return (struct ibv_qp_init_attr){
        .send_cq = endpoint->completions,
        .recv_cq = endpoint->completions,
        .cap = {.max_send_wr = (uint32_t)endpoint->depth,
                .max_recv_wr = 1,
                .max_send_sge = 1,
                .max_recv_sge = 1},
        .qp_type = IBV_QPT_RC,
        /*
         * This must stay 0. With 1, mlx5 puts the answer to a small read in its completion, and the
         * library copies it to the buffer with the CPU, which crashes if that is on a GPU.
         */
        .sq_sig_all = 0,
    };
}

struct extent endpoint_half(const struct endpoint *endpoint, int side)
{
    size_t length = (size_t)endpoint->peer.span_bytes / 2;

    length -= length % PATTERN_BLOCK_BYTES;
    return (struct extent){side ? length : 0, length};
}

bool endpoint_is_iwarp(const struct endpoint *endpoint)
{
    return endpoint->context->device->transport_type == IBV_TRANSPORT_IWARP;
}

static enum symptom lacks_rc(struct error *err)
{
    error_set(err, "the device has no reliable connected (RC) queue pairs");
    return SYMPTOM_UNSUPPORTED;
}

static enum symptom create_qp(struct endpoint *ep, struct ibv_qp **out, struct error *err)
{
    struct ibv_qp_init_attr wanted = endpoint_qp_wanted(ep);

    *out = ep->verbs->create_qp(ep->domain, &wanted);
    if (*out)
        return SYMPTOM_NONE;
    if (errno == EOPNOTSUPP || errno == ENOSYS)
        return lacks_rc(err);
    memory_error(err, errno, "cannot create a queue pair");
    return SYMPTOM_SETUP;
}

static int init_qps(struct endpoint *ep, struct error *err)
{
    struct ibv_qp_attr attr = {
        .qp_state = IBV_QPS_INIT,
        .port_num = (uint8_t)ep->spec.port,
        .qp_access_flags = IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE,
    };

    if (ep->port.link_layer != IBV_LINK_LAYER_ETHERNET &&
        partitions_read(ep->verbs, ep->context, ep->spec.port, ep->port.pkey_tbl_len, ep->spec.pkey,
                        &ep->partitions, err) < 0)
        return -1;
    attr.pkey_index = partitions_index(&ep->partitions);
    for (int i = 0; i < ep->spec.qps; i++) {
        int status = ep->verbs->modify_qp(ep->qps[i], &attr,
                                          IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
                                              IBV_QP_ACCESS_FLAGS);

        if (status)
            return error_errno(err, verbs_errno(status), "cannot initialise a queue pair");
    }
    return 0;
}

static enum symptom create_qps(struct endpoint *ep, struct error *err)
{
    for (int i = 0; i < ep->spec.qps; i++) {
        enum symptom symptom = create_qp(ep, &ep->qps[i], err);

        if (symptom != SYMPTOM_NONE)
            return symptom;
    }
    /* iWARP's states belong to its connection manager. */
    return endpoint_is_iwarp(ep) || init_qps(ep, err) == 0 ? SYMPTOM_NONE : SYMPTOM_SETUP;
}

static int open_memory(struct endpoint *ep, struct error *err)
{
    size_t size = (size_t)ep->spec.share.buffer_bytes;

    if (ep->spec.on_gpu)
        return memory_open_gpu(&ep->memory, ep->verbs, ep->domain, size, &ep->spec.gpu, err);
    return memory_open(&ep->memory, ep->verbs, ep->domain, size, err);
}

static enum symptom build(struct endpoint *ep, struct error *err)
{
    bool by_cm = ep->spec.addressing == ADDRESS_BY_CM;
    enum symptom symptom;

    if ((by_cm ? open_by_cm(ep, err) : open_device(ep, err)) < 0 || query(ep, err) < 0)
        return SYMPTOM_SETUP;
    /* EFA and usNIC may refuse a completion channel before they get to refuse RC. */
    if (ep->context->device->transport_type > IBV_TRANSPORT_IWARP)
        return lacks_rc(err);
    if (create_completions(ep, err) < 0)
        return SYMPTOM_SETUP;
    symptom = by_cm ? SYMPTOM_NONE : create_qps(ep, err);
    /* The buffer comes last, since it can shrink to fit what the queues have left. */
    if (symptom == SYMPTOM_NONE && open_memory(ep, err) < 0)
        return SYMPTOM_SETUP;
    return symptom;
}

enum symptom endpoint_open(const struct verbs *verbs, const struct endpoint_spec *spec,
                           struct endpoint **out, struct error *err)
{
    struct endpoint *ep = xcalloc(1, sizeof *ep);
    enum symptom symptom;

    *ep = (struct endpoint){.spec = *spec, .verbs = verbs};
    symptom = build(ep, err);
    if (symptom == SYMPTOM_NONE)
        *out = ep;
    else
        endpoint_destroy(ep);
    return symptom;
}

void endpoint_halt(struct endpoint *endpoint)
{
    struct ibv_qp_attr attr = {.qp_state = IBV_QPS_ERR};

    for (int i = 0; i < endpoint->spec.qps; i++)
        endpoint->verbs->modify_qp(endpoint->qps[i], &attr, IBV_QP_STATE);
}

void endpoint_destroy(struct endpoint *endpoint)
{
    const struct verbs *verbs;

    if (!endpoint)
        return;
    verbs = endpoint->verbs;
    for (int i = 0; i < endpoint->spec.qps && endpoint->qps[i]; i++)
        verbs->destroy_qp(endpoint->qps[i]);
    memory_close(&endpoint->memory, verbs);
    if (endpoint->completions)
        verbs->destroy_cq(endpoint->completions);
    if (endpoint->channel)
        verbs->destroy_comp_channel(endpoint->channel);
    if (endpoint->domain)
        verbs->dealloc_pd(endpoint->domain);
    if (endpoint->context && !endpoint->cm)
        verbs->close_device(endpoint->context);
    cm_close(endpoint->cm);
    free(endpoint);
}

enum {
    EVENTS_MAX = 4096 /* in one call, since a port that flaps may never stop */
};

enum subject {
    SUBJECT_DEVICE,
    SUBJECT_PORT,
    SUBJECT_QP,
    SUBJECT_CQ,
};

/* The gravest first. Other events do not break a connection. */
static const struct failure_event {
    enum ibv_event_type type;
    enum subject subject;
    const char *words;
} failure_events[] = {
    {IBV_EVENT_DEVICE_FATAL, SUBJECT_DEVICE, "the device failed (see the kernel log)"},
    {IBV_EVENT_PORT_ERR, SUBJECT_PORT, "the port went down"},
    {IBV_EVENT_QP_FATAL, SUBJECT_QP, "a queue pair failed (see the kernel log)"},
    {IBV_EVENT_QP_ACCESS_ERR, SUBJECT_QP, "the HCA refused its peer access to the buffer"},
    {IBV_EVENT_QP_REQ_ERR, SUBJECT_QP, "the HCA received an invalid request"},
    {IBV_EVENT_CQ_ERR, SUBJECT_CQ, "the completion queue failed"},
    {IBV_EVENT_LID_CHANGE, SUBJECT_PORT, "the port's LID changed"},
    {IBV_EVENT_PKEY_CHANGE, SUBJECT_PORT, "the port's partition table changed"},
    {IBV_EVENT_GID_CHANGE, SUBJECT_PORT, "the port's GID table changed"},
};

/* A context hears of all ports of its device, and librdmacm shares one among the device's rails. */
static bool concerns(const struct endpoint *ep, enum subject subject,
                     const struct ibv_async_event *event)
{
    switch (subject) {
    case SUBJECT_PORT:
        return event->element.port_num == ep->spec.port;
    case SUBJECT_QP:
        return event->element.qp->send_cq == ep->completions;
    case SUBJECT_CQ:
        return event->element.cq == ep->completions;
    default:
        return true;
    }
}

char *endpoint_take_events(const struct endpoint *endpoint)
{
    bool seen[COUNT_OF(failure_events)] = {0};
    struct ibv_async_event event;
    struct buffer words = {0};

    if (fcntl(endpoint->context->async_fd, F_SETFL, O_NONBLOCK) < 0)
        return NULL;
    for (int n = 0;
         n < EVENTS_MAX && endpoint->verbs->get_async_event(endpoint->context, &event) == 0; n++) {
        for (size_t i = 0; i < COUNT_OF(failure_events); i++)
            seen[i] |= event.event_type == failure_events[i].type &&
                       concerns(endpoint, failure_events[i].subject, &event);
        endpoint->verbs->ack_async_event(&event); /* Or else destroying its queue never returns. */
    }
    for (size_t i = 0; i < COUNT_OF(failure_events); i++)
        if (seen[i])
            buffer_printf(&words, "%s%s", words.length ? ", and " : "", failure_events[i].words);
    return words.length ? buffer_take(&words) : NULL;
}
