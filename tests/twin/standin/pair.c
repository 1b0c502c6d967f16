#include "tests/twin/standin/pair.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "tests/twin/standin/device.h"
#include "tests/twin/standin/queue.h"
#include "tests/twin/standin/route.h"

enum {
    ACK_TIMEOUT_UNIT_NS = 4096,
    PSN_MASK = 0xffffff,
};

/* The state that a move starts from and the attributes that it needs, as in ibv_modify_qp(3). */
static const struct {
    int from, needs;
} moves[] = {
    [IBV_QPS_INIT] = {IBV_QPS_RESET, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS},
    [IBV_QPS_RTR] = {IBV_QPS_INIT, IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                                       IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER},
    [IBV_QPS_RTS] = {IBV_QPS_RTR, IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_RETRY_CNT |
                                      IBV_QP_RNR_RETRY | IBV_QP_TIMEOUT},
};

static struct ibv_qp *_Atomic own_pairs[SLOTS];

struct ibv_qp *pair_find(uint32_t number)
{
    return own_pairs[number % SLOTS];
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr)
{
    const struct ibv_qp_init_attr *wanted = qp_init_attr;
    struct model *model = model_get();
    uint32_t number = ++model->qps_made % SLOTS + SLOTS;
    struct pair *pair;

    if (wanted->qp_type != IBV_QPT_RC || wanted->cap.max_send_wr > QUEUE_REQUESTS_MAX ||
        wanted->cap.max_send_sge > 1) {
        errno = wanted->qp_type == IBV_QPT_RC ? EINVAL : EOPNOTSUPP;
        return NULL;
    }
    pair = calloc(1, sizeof *pair);
    *pair = (struct pair){
        .verbs = {.context = pd->context,
                  .qp_context = wanted->qp_context,
                  .pd = pd,
                  .send_cq = wanted->send_cq,
                  .recv_cq = wanted->recv_cq,
                  .qp_num = number,
                  .qp_type = IBV_QPT_RC},
        .slot = &model->qps[number % SLOTS],
        .depth = wanted->cap.max_send_wr,
        .signals_all = wanted->sq_sig_all,
    };
    *pair->slot = (struct qp_slot){.pid = getpid(), .domain = (int)pd->handle};
    own_pairs[number % SLOTS] = &pair->verbs;
    return &pair->verbs;
}

int ibv_destroy_qp(struct ibv_qp *qp)
{
    struct pair *pair = (struct pair *)qp;

    queue_forget(pair);
    pair->slot->state = IBV_QPS_RESET;
    own_pairs[qp->qp_num % SLOTS] = NULL;
    free(pair);
    return 0;
}

static int to_init(struct pair *pair, const struct ibv_qp_attr *attr)
{
    int port = device_port(pair->verbs.context, attr->port_num);

    if (port == NONE || attr->pkey_index >= (model_port(port)->ethernet ? 1 : TABLE_LENGTH))
        return EINVAL;
    pair->slot->port = port;
    pair->slot->pkey = attr->pkey_index;
    pair->slot->access = (int)attr->qp_access_flags;
    return 0;
}

static int to_rtr(struct pair *pair, const struct ibv_qp_attr *attr)
{
    struct qp_slot *slot = pair->slot;
    const struct ibv_ah_attr *path = &attr->ah_attr;

    if (attr->path_mtu < IBV_MTU_256 || attr->path_mtu > IBV_MTU_4096 ||
        attr->max_dest_rd_atomic > model_port(slot->port)->max_rd_atomic)
        return EINVAL;
    slot->mtu_bytes = 128 << attr->path_mtu;
    slot->peer_number = attr->dest_qp_num;
    slot->receive_psn = attr->rq_psn & PSN_MASK;
    slot->peer_lid = path->dlid;
    if (!model_port(slot->port)->ethernet)
        return 0;
    if (!path->is_global || path->grh.sgid_index >= TABLE_LENGTH)
        return EINVAL;
    slot->gid_index = path->grh.sgid_index;
    memcpy(slot->peer_gid, path->grh.dgid.raw, sizeof slot->peer_gid);
    return route_resolve(slot);
}

static int to_rts(struct pair *pair, const struct ibv_qp_attr *attr)
{
    const struct port *port = model_port(pair->slot->port);

    if (attr->max_rd_atomic > port->max_rd_atomic || attr->timeout > 31 || attr->retry_cnt > 7)
        return EINVAL;
    pair->slot->send_psn = attr->sq_psn & PSN_MASK;
    pair->retries = attr->retry_cnt;
    if (attr->timeout)
        pair->ack_timeout_ns = ACK_TIMEOUT_UNIT_NS * port->ack_timeout_factor
                               << MAX(attr->timeout, port->min_ack_timeout);
    return 0;
}

static int move(struct pair *pair, const struct ibv_qp_attr *attr, int mask)
{
    enum ibv_qp_state to = attr->qp_state;

    if (to == IBV_QPS_RESET)
        queue_forget(pair);
    if (to == IBV_QPS_RESET || to == IBV_QPS_ERR)
        return 0;
    if (to > IBV_QPS_RTS || pair->slot->state != moves[to].from || (moves[to].needs & ~mask))
        return EINVAL;
    return (to == IBV_QPS_INIT ? to_init : to == IBV_QPS_RTR ? to_rtr : to_rts)(pair, attr);
}

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask)
{
    struct pair *pair = (struct pair *)qp;
    int errnum = attr_mask & IBV_QP_STATE ? move(pair, attr, attr_mask) : EINVAL;

    if (errnum)
        return errno = errnum;
    qp->state = attr->qp_state;
    pair->slot->state = (int)attr->qp_state;
    return 0;
}
