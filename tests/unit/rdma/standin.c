#include "tests/unit/rdma/standin.h"

#include <endian.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/alloc.h"

struct standin_hca standin_hcas[STANDIN_HCAS];
atomic_int standin_objects;

struct qp {
    struct ibv_qp base;
    uint32_t depth;
    uint32_t queued;
    uint32_t unsignalled;
    bool used;
    bool cut_off;
};

struct completion {
    struct ibv_wc wc;
    struct qp *qp;
    uint32_t requests;
};

struct cq {
    struct ibv_cq base;
    int count;
    struct completion ready[];
};

static struct standin_hca *hca_of(struct ibv_context *context)
{
    return (struct standin_hca *)context->device;
}

static void *make(size_t size)
{
    standin_objects++;
    return xcalloc(1, size);
}

static int unmake(void *object)
{
    free(object);
    standin_objects--;
    return 0;
}

static void *fail_with(int errnum)
{
    errno = errnum;
    return NULL;
}

static void copy(const struct standin_hca *hca, const struct ibv_send_wr *wr)
{
    int64_t first = hca->requested_bytes - wr->sg_list->length;
    unsigned char *local, *remote;

    memcpy(&local, &wr->sg_list->addr, sizeof local);
    memcpy(&remote, &wr->wr.rdma.remote_addr, sizeof remote);
    if (wr->opcode == IBV_WR_RDMA_READ)
        memcpy(local, remote, wr->sg_list->length);
    else
        memcpy(remote, local, wr->sg_list->length);
    if (hca->flips_at > first && hca->flips_at <= hca->requested_bytes)
        (wr->opcode == IBV_WR_RDMA_READ ? local : remote)[hca->flips_at - first - 1] ^= 1;
}

static int post_send(struct ibv_qp *base, struct ibv_send_wr *wr, struct ibv_send_wr **refused)
{
    struct standin_hca *hca = hca_of(base->context);
    struct cq *cq = (struct cq *)base->send_cq;
    struct qp *qp = (struct qp *)base;
    bool silent = hca->silent || qp->cut_off;

    if (hca->post_waits_for)
        sem_wait(hca->post_waits_for);
    hca->qps_used += !qp->used;
    qp->used = true;
    for (; wr; wr = wr->next) {
        *refused = wr;
        if (++qp->queued > qp->depth || cq->count == cq->base.cqe)
            return ENOMEM;
        hca->longest_request = MAX(hca->longest_request, wr->sg_list->length);
        hca->requested_bytes += wr->sg_list->length;
        qp->unsignalled++;
        if (!silent && !hca->loses_data)
            copy(hca, wr);
        if (silent || !(wr->send_flags & IBV_SEND_SIGNALED))
            continue;
        cq->ready[cq->count++] =
            (struct completion){{.wr_id = wr->wr_id, .status = hca->status}, qp, qp->unsignalled};
        qp->unsignalled = 0;
    }
    return 0;
}

static int poll_cq(struct ibv_cq *base, int most, struct ibv_wc *out)
{
    struct cq *cq = (struct cq *)base;
    int count = MIN(most, cq->count);

    for (int i = 0; i < count; i++) {
        out[i] = cq->ready[i].wc;
        cq->ready[i].qp->queued -= cq->ready[i].requests;
    }
    cq->count -= count;
    memmove(cq->ready, cq->ready + count, (size_t)cq->count * sizeof *cq->ready);
    return count;
}

static int req_notify_cq(struct ibv_cq *cq, int solicited_only)
{
    (void)cq, (void)solicited_only;
    return 0;
}

static struct ibv_device **get_device_list(int *count)
{
    struct ibv_device **list = make((STANDIN_HCAS + 1) * sizeof(void *));

    (void)count;
    for (size_t i = 0; i < STANDIN_HCAS; i++)
        list[i] = &standin_hcas[i].device;
    return list;
}

static void free_device_list(struct ibv_device **list)
{
    unmake(list);
}

static const char *get_device_name(struct ibv_device *device)
{
    return device->name;
}

static struct ibv_context *open_device(struct ibv_device *device)
{
    struct ibv_context *context = make(sizeof *context);

    context->device = device;
    context->async_fd = eventfd(0, 0);
    context->ops.post_send = post_send;
    context->ops.poll_cq = poll_cq;
    context->ops.req_notify_cq = req_notify_cq;
    return context;
}

static int close_device(struct ibv_context *context)
{
    close(context->async_fd);
    return unmake(context);
}

/* An event counts as an object until it is acknowledged. */
static int get_async_event(struct ibv_context *context, struct ibv_async_event *out)
{
    struct standin_hca *hca = hca_of(context);
    eventfd_t never;

    if (hca->event_count == 0)
        return eventfd_read(context->async_fd, &never); /* It blocks, unless told not to. */
    *out = hca->events[--hca->event_count];
    if (out->event_type == IBV_EVENT_CQ_ERR)
        out->element.cq = hca->newest_qp->send_cq;
    else if (out->event_type <= IBV_EVENT_PATH_MIG_ERR)
        out->element.qp = hca->newest_qp;
    standin_objects++;
    return 0;
}

static void ack_async_event(struct ibv_async_event *event)
{
    (void)event;
    standin_objects--;
}

static int query_device(struct ibv_context *context, struct ibv_device_attr *out)
{
    *out = hca_of(context)->limits;
    return 0;
}

static int query_port(struct ibv_context *context, uint8_t port, struct _compat_ibv_port_attr *out)
{
    (void)port;
    *(struct ibv_port_attr *)out = hca_of(context)->port;
    return 0;
}

static int query_port_speed(struct ibv_context *context, uint32_t port, uint64_t *out)
{
    (void)port;
    *out = hca_of(context)->speed;
    return hca_of(context)->port_speed_errno;
}

static int query_gid(struct ibv_context *context, uint8_t port, int index, union ibv_gid *out)
{
    (void)port;
    *out = index == 1 ? hca_of(context)->second_gid : (union ibv_gid){0};
    if (index == hca_of(context)->gid_index)
        *out = hca_of(context)->gid;
    return 0;
}

static int query_pkey(struct ibv_context *context, uint8_t port, int index, __be16 *out)
{
    (void)port;
    *out = htobe16(hca_of(context)->pkeys[index]);
    return 0;
}

static struct ibv_pd *alloc_pd(struct ibv_context *context)
{
    struct ibv_pd *pd = make(sizeof *pd);

    pd->context = context;
    return pd;
}

static struct ibv_mr *reg_mr_iova2(struct ibv_pd *pd, void *bytes, size_t size, uint64_t iova,
                                   unsigned access)
{
    struct standin_hca *hca = hca_of(pd->context);

    (void)bytes;
    hca->registered_address = iova;
    hca->registered_bytes = size;
    if (hca->refuses_relaxed_ordering && (access & IBV_ACCESS_RELAXED_ORDERING))
        return fail_with(EINVAL);
    hca->access = access;
    return size > hca->lockable_bytes ? fail_with(ENOMEM) : make(sizeof(struct ibv_mr));
}

static struct ibv_mr *reg_mr(struct ibv_pd *pd, void *bytes, size_t size, int access)
{
    return reg_mr_iova2(pd, bytes, size, (uintptr_t)bytes, (unsigned)access);
}

static struct ibv_mr *reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t size, uint64_t iova,
                                    int fd, int access)
{
    if (hca_of(pd->context)->refuses_dma_buf)
        return fail_with(EOPNOTSUPP);
    if (offset != 0 || lseek(fd, 0, SEEK_END) < (off_t)size)
        return fail_with(EINVAL);
    return reg_mr_iova2(pd, NULL, size, iova, (unsigned)access);
}

static struct ibv_comp_channel *create_comp_channel(struct ibv_context *context)
{
    struct ibv_comp_channel *channel = make(sizeof *channel);

    *channel = (struct ibv_comp_channel){.context = context, .fd = eventfd(0, 0)};
    return channel;
}

static int destroy_comp_channel(struct ibv_comp_channel *channel)
{
    close(channel->fd);
    return unmake(channel);
}

static struct ibv_cq *create_cq(struct ibv_context *context, int size, void *user,
                                struct ibv_comp_channel *channel, int vector)
{
    struct cq *cq;

    (void)user, (void)channel, (void)vector;
    if (size > hca_of(context)->limits.max_cqe)
        return fail_with(EINVAL);
    cq = make(sizeof *cq + (size_t)size * sizeof *cq->ready);
    cq->base.context = context;
    cq->base.cqe = size;
    return &cq->base;
}

static struct ibv_qp *create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
    struct standin_hca *hca = hca_of(pd->context);
    struct qp *qp;

    if (hca->create_qp_errno)
        return fail_with(hca->create_qp_errno);
    if (attr->cap.max_send_wr > (uint32_t)hca->limits.max_qp_wr)
        return fail_with(EINVAL);
    qp = make(sizeof *qp);
    qp->base.context = pd->context;
    qp->base.send_cq = attr->send_cq;
    qp->depth = hca->depth = attr->cap.max_send_wr;
    hca->qps_made++;
    hca->signals_all = attr->sq_sig_all;
    hca->newest_qp = &qp->base;
    return &qp->base;
}

static int modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask)
{
    struct standin_hca *hca = hca_of(qp->context);
    unsigned peer = attr->ah_attr.dlid - (unsigned)STANDIN_FIRST_LID;

    if (mask & IBV_QP_AV && peer < STANDIN_HCAS)
        ((struct qp *)qp)->cut_off = standin_hcas[peer].fabric != hca->fabric;
    if (mask & IBV_QP_PKEY_INDEX)
        hca->pkey_index = attr->pkey_index;
    if (attr->qp_state == IBV_QPS_INIT)
        hca->init = *attr;
    else if (attr->qp_state == IBV_QPS_RTR)
        hca->rtr = *attr;
    else if (attr->qp_state == IBV_QPS_RTS)
        hca->rts = *attr;
    return 0;
}

static const char *wc_status_str(enum ibv_wc_status status)
{
    return status == IBV_WC_RETRY_EXC_ERR ? "transport retry counter exceeded" : "other";
}

#define DESTRUCTOR(name, type)                                                                     \
    static int name(struct type *object)                                                           \
    {                                                                                              \
        return unmake(object);                                                                     \
    }
DESTRUCTOR(dealloc_pd, ibv_pd)
DESTRUCTOR(dereg_mr, ibv_mr)
DESTRUCTOR(destroy_cq, ibv_cq)
DESTRUCTOR(destroy_qp, ibv_qp)

/* The channel never has an event. */
#define get_cq_event NULL
#define ack_cq_events NULL
#define ROW(name, version) name,

int standin_load(const struct verbs **out, struct error *err)
{
    static const struct verbs verbs = {VERBS_FUNCTIONS(ROW) reg_mr_iova2, reg_dmabuf_mr,
                                       query_port_speed};

    (void)err;
    *out = &verbs;
    return 0;
}

void standin_reset(void)
{
    for (int i = 0; i < STANDIN_HCAS; i++) {
        standin_hcas[i] = (struct standin_hca){
            .limits = {.phys_port_cnt = 1,
                       .max_qp_wr = 32768,
                       .max_cqe = 65536,
                       .max_qp_rd_atom = 16,
                       .max_qp_init_rd_atom = 16},
            .port = {.state = IBV_PORT_ACTIVE,
                     .link_layer = IBV_LINK_LAYER_INFINIBAND,
                     .active_mtu = IBV_MTU_4096,
                     .max_msg_sz = 1 << 30,
                     .lid = (uint16_t)(STANDIN_FIRST_LID + i),
                     .gid_tbl_len = 8,
                     .pkey_tbl_len = STANDIN_PKEYS},
            .gid.raw = {0xfe, 0x80, [15] = (uint8_t)(1 + i)},
            .pkeys = {0xffff},
            .lockable_bytes = SIZE_MAX,
        };
        snprintf(standin_hcas[i].device.name, IBV_SYSFS_NAME_MAX, "standin%d", i);
    }
}
