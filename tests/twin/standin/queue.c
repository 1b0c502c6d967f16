#include "tests/twin/standin/queue.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <unistd.h>

#include "tests/twin/standin/clock.h"
#include "tests/twin/standin/counters.h"
#include "tests/twin/standin/events.h"
#include "tests/twin/standin/region.h"
#include "tests/twin/standin/route.h"
#include "tests/twin/standin/wire.h"

enum {
    STEP_NS = 20 * NS_PER_MS,
    NOT_DUE = -1, /* in the place of a completion's status */
    /* ConnectX's syndromes. */
    VENDOR_RETRY_EXCEEDED = 0x81,
    VENDOR_FLUSHED = 0xf9,
};

struct request {
    struct pair *pair; /* NULL once that is gone */
    uint64_t id, local, remote;
    int64_t posted_ns;
    uint32_t length, local_key, remote_key;
    bool writes, signalled;
};

struct channel {
    struct ibv_comp_channel verbs;
    struct ibv_cq *raised_by;
};

struct queue {
    struct ibv_cq verbs;
    struct request *requests; /* a ring, whose length is a power of two */
    uint32_t mask, head, tail;
    bool armed;
    uint32_t thread;  /* the last to use it */
    double free_ns;   /* when the wire has carried all that is done */
    int64_t tried_ns; /* when the first request was last sent in vain, or 0 */
    int tries;
    struct wire wire;
};

/* One poll. */
struct pass {
    struct model *model;
    struct queue *queue;
    int64_t limit_ns, done_ns;
    /* The last request's, so that the next need not look again. */
    const struct pair *pair;
    bool writes;
    struct qp_slot *responder;
};

struct ibv_comp_channel *ibv_create_comp_channel(struct ibv_context *context)
{
    int fd = eventfd(0, EFD_CLOEXEC | EFD_SEMAPHORE);
    struct channel *channel = fd < 0 ? NULL : calloc(1, sizeof *channel);

    if (!channel)
        return NULL;
    channel->verbs = (struct ibv_comp_channel){.context = context, .fd = fd};
    return &channel->verbs;
}

int ibv_destroy_comp_channel(struct ibv_comp_channel *channel)
{
    close(channel->fd);
    free(channel);
    return 0;
}

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int cqe, void *cq_context,
                             struct ibv_comp_channel *channel, int comp_vector)
{
    struct queue *queue;

    if (cqe < 1 || cqe > QUEUE_COMPLETIONS_MAX || comp_vector != 0) {
        errno = EINVAL;
        return NULL;
    }
    queue = calloc(1, sizeof *queue);
    queue->mask = (2u << (31 - __builtin_clz((unsigned)cqe))) - 1;
    queue->requests = malloc(((size_t)queue->mask + 1) * sizeof *queue->requests);
    queue->verbs = (struct ibv_cq){
        .context = context, .channel = channel, .cq_context = cq_context, .cqe = (int)queue->mask};
    return &queue->verbs;
}

int ibv_destroy_cq(struct ibv_cq *cq)
{
    free(((struct queue *)cq)->requests);
    free(cq);
    return 0;
}

/* Time passes only in a poll, so the event comes as soon as there is anything to poll for. */
static void raise_event(struct queue *queue)
{
    struct channel *channel = (struct channel *)queue->verbs.channel;

    if (!queue->armed || !channel || queue->head == queue->tail)
        return;
    queue->armed = false;
    channel->raised_by = &queue->verbs;
    eventfd_write(channel->verbs.fd, 1);
}

int queue_arm(struct ibv_cq *cq, int solicited_only)
{
    struct queue *queue = (struct queue *)cq;

    queue->armed = !solicited_only;
    raise_event(queue);
    return 0;
}

int ibv_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **cq, void **cq_context)
{
    eventfd_t one;

    if (eventfd_read(channel->fd, &one) < 0)
        return -1;
    *cq = ((struct channel *)channel)->raised_by;
    *cq_context = (*cq)->cq_context;
    return 0;
}

void ibv_ack_cq_events(struct ibv_cq *cq, unsigned int nevents)
{
    cq->comp_events_completed += nevents;
}

void queue_forget(struct pair *pair)
{
    struct queue *queue = (struct queue *)pair->verbs.send_cq;

    for (uint32_t i = queue->head; i != queue->tail; i++)
        if (queue->requests[i & queue->mask].pair == pair)
            queue->requests[i & queue->mask].pair = NULL;
    pair->queued = pair->unsignalled = 0;
}

/* Each thread has its own clock, so the times of an earlier thread mean nothing. */
static void adopt(struct queue *queue, int64_t now_ns)
{
    static _Atomic uint32_t threads;
    static _Thread_local uint32_t thread;

    if (!thread)
        thread = ++threads;
    if (queue->thread == thread)
        return;
    queue->thread = thread;
    queue->free_ns = (double)now_ns;
    queue->tried_ns = 0;
    for (uint32_t i = queue->head; i != queue->tail; i++)
        queue->requests[i & queue->mask].posted_ns = now_ns;
    wire_reset(&queue->wire);
}

static int refusal(const struct pair *pair, const struct queue *queue,
                   const struct ibv_send_wr *request)
{
    if ((pair->slot->state != IBV_QPS_RTS && pair->slot->state != IBV_QPS_ERR) ||
        (request->opcode != IBV_WR_RDMA_READ && request->opcode != IBV_WR_RDMA_WRITE) ||
        request->num_sge != 1)
        return EINVAL;
    return pair->queued == pair->depth || queue->tail - queue->head > queue->mask ? ENOMEM : 0;
}

int queue_post(struct ibv_qp *qp, struct ibv_send_wr *list, struct ibv_send_wr **refused)
{
    struct pair *pair = (struct pair *)qp;
    struct queue *queue = (struct queue *)qp->send_cq;
    int64_t now_ns = clock_modelled_ns();
    int errnum = 0;

    adopt(queue, now_ns);
    for (; list && !(errnum = refusal(pair, queue, list)); list = list->next) {
        queue->requests[queue->tail++ & queue->mask] = (struct request){
            .pair = pair,
            .id = list->wr_id,
            .local = list->sg_list->addr,
            .remote = list->wr.rdma.remote_addr,
            .posted_ns = now_ns,
            .length = list->sg_list->length,
            .local_key = list->sg_list->lkey,
            .remote_key = list->wr.rdma.rkey,
            .writes = list->opcode == IBV_WR_RDMA_WRITE,
            .signalled = pair->signals_all || (list->send_flags & IBV_SEND_SIGNALED),
        };
        pair->queued++;
    }
    if (errnum)
        *refused = list;
    raise_event(queue);
    return errnum;
}

/* The card sends the request again after each timeout, until its retries are used up. */
static int go_unanswered(struct pass *pass, const struct request *request)
{
    struct queue *queue = pass->queue;
    const struct pair *pair = request->pair;

    wire_settle(&queue->wire, 0);
    wire_stand_still(&queue->wire);
    if (!queue->tried_ns) {
        queue->tried_ns = MAX(request->posted_ns, (int64_t)queue->free_ns);
        queue->tries = 0;
    }
    while (pair->ack_timeout_ns && queue->tried_ns + pair->ack_timeout_ns <= pass->limit_ns) {
        queue->tried_ns += pair->ack_timeout_ns;
        counters_add(pair->slot->port, ACK_TIMEOUTS, 1);
        if (queue->tries++ == pair->retries) {
            counters_add(pair->slot->port, RETRIES_EXCEEDED, 1);
            pass->done_ns = queue->tried_ns;
            return IBV_WC_RETRY_EXC_ERR;
        }
    }
    queue->free_ns = (double)(queue->tried_ns + pair->ack_timeout_ns);
    return NOT_DUE;
}

static int refuse_access(struct qp_slot *responder, uint32_t number)
{
    responder->state = IBV_QPS_ERR;
    events_send(responder->port, responder->pid,
                (struct notice){IBV_EVENT_QP_ACCESS_ERR, (int32_t)number});
    return IBV_WC_REM_ACCESS_ERR;
}

/* Returns the request's status, or NOT_DUE. */
static int carry_out(struct pass *pass, const struct request *request)
{
    struct queue *queue = pass->queue;
    const struct qp_slot *own = request->pair->slot;
    int access = request->writes ? IBV_ACCESS_REMOTE_WRITE : IBV_ACCESS_REMOTE_READ;
    const struct region_slot *local, *remote;
    bool turned = pass->pair != request->pair || pass->writes != request->writes;
    struct move move;
    double end_ns;

    if (own->state == IBV_QPS_ERR)
        return IBV_WC_WR_FLUSH_ERR;
    local =
        region_find(pass->model, request->local_key, own->domain,
                    request->writes ? 0 : IBV_ACCESS_LOCAL_WRITE, request->local, request->length);
    if (!local)
        return IBV_WC_LOC_PROT_ERR;
    if (turned)
        pass->responder = route_responder(own, request->pair->verbs.qp_num);
    pass->pair = request->pair;
    pass->writes = request->writes;
    if (!pass->responder)
        return go_unanswered(pass, request);
    remote = region_find(pass->model, request->remote_key, pass->responder->domain, access,
                         request->remote, request->length);
    if (!remote || !(pass->responder->access & access))
        return refuse_access(pass->responder, own->peer_number);
    if (turned)
        wire_aim(&queue->wire, own, pass->responder, request->writes, local->length,
                 remote->length);
    end_ns =
        MAX(queue->free_ns, (double)request->posted_ns) + request->length * queue->wire.ns_per_byte;
    if ((int64_t)end_ns + queue->wire.round_trip_ns > pass->limit_ns)
        return NOT_DUE;
    move =
        (struct move){remote->pid, request->writes, local->address + (request->local - local->iova),
                      remote->address + (request->remote - remote->iova), request->length};
    if (!wire_carry(&queue->wire, &move))
        return go_unanswered(pass, request);
    queue->free_ns = end_ns;
    queue->tried_ns = 0;
    pass->done_ns = (int64_t)end_ns + queue->wire.round_trip_ns;
    return IBV_WC_SUCCESS;
}

/* Returns whether the request has a completion. After an error, each has. */
static bool complete(const struct request *request, int status, struct ibv_wc *out)
{
    struct pair *pair = request->pair;

    pair->unsignalled++;
    if (status != IBV_WC_SUCCESS)
        pair->slot->state = IBV_QPS_ERR;
    else if (!request->signalled)
        return false;
    pair->queued -= pair->unsignalled;
    pair->unsignalled = 0;
    *out = (struct ibv_wc){
        .wr_id = request->id,
        .status = (enum ibv_wc_status)status,
        .opcode = request->writes ? IBV_WC_RDMA_WRITE : IBV_WC_RDMA_READ,
        .vendor_err = status == IBV_WC_RETRY_EXC_ERR  ? VENDOR_RETRY_EXCEEDED
                      : status == IBV_WC_WR_FLUSH_ERR ? VENDOR_FLUSHED
                                                      : 0,
        .byte_len = request->length,
        .qp_num = pair->verbs.qp_num,
    };
    return true;
}

int queue_poll(struct ibv_cq *cq, int room, struct ibv_wc *out)
{
    struct queue *queue = (struct queue *)cq;
    int64_t now_ns = clock_modelled_ns();
    struct pass pass = {model_get(), queue, now_ns + STEP_NS, now_ns};
    int count = 0;

    adopt(queue, now_ns);
    for (; count < room && queue->head != queue->tail; queue->head++) {
        const struct request *request = &queue->requests[queue->head & queue->mask];
        int status;

        if (!request->pair)
            continue;
        status = carry_out(&pass, request);
        if (status == NOT_DUE) {
            pass.done_ns = count ? pass.done_ns : pass.limit_ns;
            break;
        }
        count += complete(request, status, &out[count]);
    }
    wire_settle(&queue->wire, clock_advance_to(pass.done_ns));
    return count;
}

const char *ibv_wc_status_str(enum ibv_wc_status status)
{
    switch (status) {
    case IBV_WC_SUCCESS:
        return "success";
    case IBV_WC_LOC_PROT_ERR:
        return "local protection error";
    case IBV_WC_WR_FLUSH_ERR:
        return "Work Request Flushed Error";
    case IBV_WC_REM_ACCESS_ERR:
        return "remote access error";
    case IBV_WC_RETRY_EXC_ERR:
        return "transport retry counter exceeded";
    default:
        return "unknown";
    }
}
