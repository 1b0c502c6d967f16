#include "agent/rdma/path.h"

#include <arpa/inet.h>
#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "agent/discover/discover.h"
#include "agent/rdma/cm.h"
#include "agent/rdma/hca.h"
#include "common/clock.h"

enum {
    HOP_LIMIT = 255,
    RETRIES = 7,
    RNR_TIMER = 12,       /* 0.64 ms */
    ACK_TIMEOUT_MIN = 15, /* the exponent of 4.096 us * 2^n: 134 ms */
    ACK_TIMEOUT_MAX = 20, /* 4.3 s */
    ACK_TIMEOUT_STRETCH = 2,
    PSN_MASK = 0xffffff,
    ROUTABLE_GID_INDEX = 1,
    FLID_OFFSET = 4, /* of two bytes in a GID */
};

static bool is_roce(const struct endpoint *ep)
{
    return ep->port.link_layer == IBV_LINK_LAYER_ETHERNET;
}

static bool needs_grh(const struct endpoint *ep)
{
    return is_roce(ep) || (ep->port.flags & IBV_QPF_GRH_REQUIRED);
}

static int mtu_bytes(enum ibv_mtu mtu)
{
    return 128 << mtu;
}

static int discover_gid_index(const struct endpoint_spec *spec)
{
    struct node_facts facts;
    int index = UNKNOWN;

    discover_node("/sys", &facts);
    for (size_t h = 0; h < facts.hca_count; h++) {
        const struct hca_facts *hca = &facts.hcas[h];

        for (size_t p = 0; p < hca->port_count; p++)
            if (text_equal(hca->name, spec->hca) && hca->ports[p].port == spec->port)
                index = hca->ports[p].gid_index;
    }
    schema_free(&node_facts_schema, &facts);
    return index;
}

/*
 * Where routers join InfiniBand subnets, a port's second GID carries the "floating" LID by which
 * the other subnets reach it. Elsewhere those bytes are 0.
 */
static uint16_t flid_of(const union ibv_gid *gid)
{
    return (uint16_t)(gid->raw[FLID_OFFSET] << 8 | gid->raw[FLID_OFFSET + 1]);
}

static bool share_subnet(union ibv_gid a, union ibv_gid b)
{
    memset(a.raw + FLID_OFFSET, 0, sizeof(uint16_t));
    memset(b.raw + FLID_OFFSET, 0, sizeof(uint16_t));
    return a.global.subnet_prefix == b.global.subnet_prefix;
}

static int infiniband_gid_index(const struct endpoint *ep)
{
    union ibv_gid gid;

    if (ep->port.gid_tbl_len > ROUTABLE_GID_INDEX &&
        ep->verbs->query_gid(ep->context, (uint8_t)ep->spec.port, ROUTABLE_GID_INDEX, &gid) == 0 &&
        flid_of(&gid) && gid.global.interface_id)
        return ROUTABLE_GID_INDEX;
    return 0;
}

static bool holds_wanted_gid(struct endpoint *ep, int index)
{
    const struct endpoint_spec *spec = &ep->spec;

    return ep->verbs->query_gid(ep->context, (uint8_t)spec->port, index, &ep->gid) == 0 &&
           memcmp(ep->gid.raw, spec->gid.raw, sizeof ep->gid.raw) == 0 &&
           hca_gid_is_roce_v2("", spec->hca, spec->port, index) == spec->roce_v2;
}

/* A GID may come back at another index after its link was down. A path's index has 8 bits. */
static int find_gid(struct endpoint *ep, struct error *err)
{
    char text[INET6_ADDRSTRLEN];

    if (ep->spec.gid_index != UNKNOWN && holds_wanted_gid(ep, ep->spec.gid_index))
        return 0;
    for (int index = 0; index < MIN(ep->port.gid_tbl_len, UINT8_MAX + 1); index++) {
        if (holds_wanted_gid(ep, index)) {
            ep->spec.gid_index = index;
            return 0;
        }
    }
    return error_set(err, "the port has lost its GID %s; check its interface's IP address",
                     inet_ntop(AF_INET6, ep->spec.gid.raw, text, sizeof text));
}

static int read_gid(struct endpoint *ep, struct error *err)
{
    static const union ibv_gid empty;
    struct endpoint_spec *spec = &ep->spec;

    if (spec->addressing == ADDRESS_BY_CM) {
        ep->gid = spec->gid;
        return 0;
    }
    if (endpoint_is_iwarp(ep))
        return error_set(err, "iWARP needs an IP address on the interface of each end");
    if (spec->addressing == ADDRESS_BY_GID)
        return find_gid(ep, err);
    if (spec->gid_index == UNKNOWN)
        spec->gid_index = is_roce(ep) ? discover_gid_index(spec) : infiniband_gid_index(ep);
    if (spec->gid_index == UNKNOWN)
        return error_set(err, "the port has no usable GID; give its interface an IP address");
    if (ep->verbs->query_gid(ep->context, (uint8_t)spec->port, spec->gid_index, &ep->gid) != 0 ||
        memcmp(ep->gid.raw, empty.raw, sizeof empty.raw) == 0)
        return error_set(err, "the port has no GID at index %d; check its IP address and the index",
                         spec->gid_index);
    return 0;
}

static int check_port(const struct endpoint *ep, struct error *err)
{
    static const char *const states[] = {
        [IBV_PORT_NOP] = "in no known state",
        [IBV_PORT_DOWN] = "DOWN",
        [IBV_PORT_INIT] = "in INIT, waiting for a subnet manager",
        [IBV_PORT_ARMED] = "ARMED, waiting for a subnet manager",
    };

    if (ep->port.state < COUNT_OF(states))
        return error_set(err, "the port is %s", states[ep->port.state]);
    if (!is_roce(ep) && ep->port.lid == 0 && !needs_grh(ep))
        return error_set(err, "the port has no LID; check the subnet manager");
    if (ep->port.active_mtu < IBV_MTU_256 || ep->port.active_mtu > IBV_MTU_4096)
        return error_set(err, "the port has no valid MTU; check its interface's");
    return 0;
}

int path_offer(struct endpoint *endpoint, struct rdma_endpoint *out, struct error *err)
{
    char gid[INET6_ADDRSTRLEN];

    if (check_port(endpoint, err) < 0 || read_gid(endpoint, err) < 0)
        return -1;
    /* Queue pair numbers are reused, and a late packet of an earlier attempt must not fit. */
    endpoint->psn = (int)(clock_now_ns() & PSN_MASK);
    out->lid = endpoint->port.lid;
    out->gid = xstrdup(inet_ntop(AF_INET6, endpoint->gid.raw, gid, sizeof gid));
    out->needs_grh = needs_grh(endpoint);
    out->mtu_bytes = mtu_bytes(endpoint->port.active_mtu);
    out->psn = endpoint->psn;
    if (endpoint->cm)
        out->cm_port = cm_port(endpoint->cm);
    for (int i = 0; i < endpoint->spec.qps && !endpoint->cm; i++)
        APPEND(out->qps, out->qp_count)->number = (int)endpoint->qps[i]->qp_num;
    partitions_offer(&endpoint->partitions, out);
    out->address = (int64_t)endpoint->memory.address;
    out->rkey = endpoint->memory.region->rkey;
    out->size_bytes = (int64_t)endpoint->memory.size;
    out->max_message_bytes = endpoint->port.max_msg_sz;
    out->max_reads = MIN(endpoint->device.max_qp_rd_atom, UINT8_MAX);
    return 0;
}

static int address_peer(const struct endpoint *ep, const struct rdma_endpoint *peer,
                        struct ibv_ah_attr *out, struct error *err)
{
    union ibv_gid gid;
    bool routed;

    inet_pton(AF_INET6, peer->gid, gid.raw);
    routed = !is_roce(ep) && !share_subnet(gid, ep->gid);
    if (is_roce(ep) && verbs_gid_is_ipv4(&gid) != verbs_gid_is_ipv4(&ep->gid))
        return error_set(err, "one end's GID is IPv4 and the other's is not; choose like GIDs");
    *out = (struct ibv_ah_attr){
        .dlid = routed && flid_of(&gid) ? flid_of(&gid) : (uint16_t)peer->lid,
        .sl = (uint8_t)MAX(ep->spec.sl, 0),
        .port_num = (uint8_t)ep->spec.port,
        .is_global = needs_grh(ep) || peer->needs_grh || routed,
    };
    if (out->is_global)
        out->grh = (struct ibv_global_route){.dgid = gid,
                                             .sgid_index = (uint8_t)ep->spec.gid_index,
                                             .hop_limit = HOP_LIMIT,
                                             .traffic_class = (uint8_t)MAX(ep->spec.tos, 0)};
    return 0;
}

/*
 * The longest with which all tries are over within `stall_ms`. A ConnectX waits about twice as long
 * as it is told, and takes a timeout under 268 ms for 268 ms.
 */
static uint8_t ack_timeout(int stall_ms)
{
    uint8_t exponent = ACK_TIMEOUT_MAX;

    while (exponent > ACK_TIMEOUT_MIN &&
           (INT64_C(4096) << exponent) * ACK_TIMEOUT_STRETCH * (RETRIES + 1) >
               (int64_t)stall_ms * 1000000)
        exponent--;
    return exponent;
}

static const char *connect_cause(int errnum)
{
    switch (errnum) {
    case ETIMEDOUT:
    case EHOSTUNREACH:
        return "its address does not answer on this rail";
    case ENETUNREACH:
        return "this rail has no route to it";
    case ENODATA:
    case ENODEV:
    case EADDRNOTAVAIL:
        return "this end's GID is gone";
    default:
        return "the driver refused the path";
    }
}

static int connect_qp(struct endpoint *ep, struct ibv_qp *qp, struct ibv_qp_attr attr,
                      int more_mask, struct error *err)
{
    int status;

    attr.qp_state = IBV_QPS_RTR;
    status = ep->verbs->modify_qp(qp, &attr,
                                  IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
                                      IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
                                      IBV_QP_MIN_RNR_TIMER | more_mask);
    if (status)
        return error_errno(err, verbs_errno(status), "%s", connect_cause(verbs_errno(status)));
    attr.qp_state = IBV_QPS_RTS;
    status = ep->verbs->modify_qp(qp, &attr,
                                  IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
                                      IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC);
    return status ? error_errno(err, verbs_errno(status), "cannot start a queue pair") : 0;
}

static int connect_qps(struct endpoint *ep, const struct rdma_endpoint *peer, int stall_ms,
                       struct error *err)
{
    struct ibv_qp_attr attr = {
        .path_mtu = ep->port.active_mtu,
        .rq_psn = (uint32_t)peer->psn,
        .sq_psn = (uint32_t)ep->psn,
        .max_dest_rd_atomic = (uint8_t)MIN(ep->device.max_qp_rd_atom, UINT8_MAX),
        .max_rd_atomic = (uint8_t)MIN(ep->device.max_qp_init_rd_atom, peer->max_reads),
        .min_rnr_timer = RNR_TIMER,
        .timeout = ack_timeout(stall_ms),
        .retry_cnt = RETRIES,
        .rnr_retry = RETRIES,
    };
    uint16_t first_pkey_index = partitions_index(&ep->partitions);

    while (mtu_bytes(attr.path_mtu) > peer->mtu_bytes)
        attr.path_mtu--;
    if (address_peer(ep, peer, &attr.ah_attr, err) < 0 ||
        partitions_agree(&ep->partitions, peer, !ep->spec.listens, err) < 0)
        return -1;
    attr.pkey_index = partitions_index(&ep->partitions);
    for (int i = 0; i < ep->spec.qps; i++) {
        attr.dest_qp_num = (uint32_t)peer->qps[i].number;
        if (connect_qp(ep, ep->qps[i], attr,
                       attr.pkey_index == first_pkey_index ? 0 : IBV_QP_PKEY_INDEX, err) < 0)
            return -1;
    }
    return 0;
}

int path_connect(struct endpoint *endpoint, const struct rdma_endpoint *peer, int stall_ms,
                 struct error *err)
{
    struct cm_queues queues = {endpoint->domain, &endpoint->device, endpoint_qp_wanted(endpoint),
                               endpoint->psn, endpoint->qps};

    if ((endpoint->cm ? cm_connect(endpoint->cm, queues, peer, stall_ms, err)
                      : connect_qps(endpoint, peer, stall_ms, err)) < 0)
        return is_roce(endpoint) ? error_prefix(err, "cannot connect to %s", peer->gid)
                                 : error_prefix(err, "cannot connect to LID %d", peer->lid);
    endpoint->peer = (struct peer){
        .address = (uint64_t)peer->address,
        .rkey = (uint32_t)peer->rkey,
        .span_bytes = MIN((int64_t)endpoint->memory.size, peer->size_bytes),
        .max_message_bytes = MIN(endpoint->port.max_msg_sz, peer->max_message_bytes),
        .mtu_bytes = MIN(mtu_bytes(endpoint->port.active_mtu), peer->mtu_bytes),
    };
    endpoint->connected = true;
    endpoint->unconfirmed = endpoint->cm && !endpoint->spec.listens;
    return 0;
}
