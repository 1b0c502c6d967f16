#include "agent/rdma/request.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

enum {
    DEFAULT_QPS = 4,
    NUMBER_24_BITS_MAX = 0xffffff,
    MTU_BYTES_MIN = 256,
    MTU_BYTES_MAX = 4096
};

static int within(const char *name, int64_t value, int64_t least, int64_t most, struct error *err)
{
    if (value >= least && value <= most)
        return 0;
    return error_set(err, "%s must be from %lld to %lld", name, (long long)least, (long long)most);
}

static int unknown_or_within(const char *name, int value, int least, int most, struct error *err)
{
    return value == UNKNOWN ? 0 : within(name, value, least, most, err);
}

static int check_side(int side, struct error *err)
{
    return within("side", side, 0, RDMA_SIDES - 1, err);
}

static int check_port(const struct rdma_port *port, struct error *err)
{
    size_t length = strlen(port->hca);

    if (length == 0 || length >= IBV_SYSFS_NAME_MAX || strchr(port->hca, '/') ||
        text_equal(port->hca, ".") || text_equal(port->hca, ".."))
        return error_set(err, "hca must be a device's name, of at most %d bytes",
                         IBV_SYSFS_NAME_MAX - 1);
    if (within("port", port->port, 1, UINT8_MAX, err) < 0 ||
        unknown_or_within("gid_index", port->gid_index, 0, UINT8_MAX, err) < 0)
        return error_prefix(err, "%s", port->hca);
    return 0;
}

int request_check_ports(const struct rdma_open *open, struct error *err)
{
    if (within("the number of ports", (int64_t)open->port_count, 0, RDMA_RAILS_MAX, err) < 0)
        return -1;
    for (size_t i = 0; i < open->port_count; i++)
        if (check_port(&open->ports[i], err) < 0)
            return -1;
    return 0;
}

static int check_placing(const struct rdma_port *port, struct error *err)
{
    union ibv_gid gid;

    if (port->gid && !verbs_gid_parse(port->gid, &gid))
        return error_set(err, "gid must be written as an IP address");
    if (port->cm_address && !verbs_gid_parse(port->cm_address, &gid))
        return error_set(err, "cm_address must be an IP address");
    if (port->gpu && strlen(port->gpu) >= GPU_PCI_BYTES)
        return error_set(err, "gpu must be a PCI address");
    return unknown_or_within("tos", port->tos, 0, RDMA_TOS_MAX, err);
}

int request_check_open(const struct rdma_open *open, struct error *err)
{
    if (check_side(open->side, err) < 0 ||
        within("the number of ports", (int64_t)open->port_count, 1, RDMA_RAILS_MAX, err) < 0 ||
        within("size_bytes", open->size_bytes, RDMA_SIZE_MIN, RDMA_SIZE_MAX, err) < 0 ||
        unknown_or_within("qps", open->qps, 1, RDMA_QPS_MAX, err) < 0 ||
        unknown_or_within("sl", open->sl, 0, RDMA_SL_MAX, err) < 0 ||
        unknown_or_within("pkey", open->pkey, 1, UINT16_MAX, err) < 0)
        return -1;
    if (open->pkey == 0x8000)
        return error_set(err, "pkey 0x8000 names no partition");
    for (size_t i = 0; i < open->port_count; i++)
        if (check_placing(&open->ports[i], err) < 0)
            return -1;
    return request_check_ports(open, err);
}

int request_check_step(enum message_kind kind, const struct rdma_step *step, struct error *err)
{
    if (check_side(step->side, err) < 0 ||
        within("the number of rails", (int64_t)step->rail_count, 0, RDMA_RAILS_MAX, err) < 0)
        return -1;
    if ((kind == MESSAGE_RDMA_CONNECT || kind == MESSAGE_RDMA_RUN) &&
        within("stall_ms", step->stall_ms, 1, RDMA_STALL_MS_MAX, err) < 0)
        return -1;
    if (kind != MESSAGE_RDMA_RUN)
        return 0;
    if (step->both_ways && (step->test != RDMA_WRITE || step->once))
        return error_set(err, "only a timed write can go both ways");
    return within("duration_ms", step->duration_ms, 1, RDMA_DURATION_MS_MAX, err);
}

static int check_peer(const struct rdma_endpoint *peer, const struct endpoint *endpoint,
                      struct error *err)
{
    int qps = endpoint->cm ? 0 : endpoint->spec.qps;
    struct in6_addr gid;

    if (!peer->gid || inet_pton(AF_INET6, peer->gid, &gid) != 1)
        return error_set(err, "gid must be written as an IPv6 address");
    if (peer->qp_count != (size_t)qps)
        return error_set(err, "qps must list %d queue pairs, as this end has", qps);
    if (endpoint->cm && within("cm_port", peer->cm_port, 1, UINT16_MAX, err) < 0)
        return -1;
    for (size_t i = 0; i < peer->qp_count; i++)
        if (within("a queue pair's number", peer->qps[i].number, 0, NUMBER_24_BITS_MAX, err) < 0)
            return -1;
    for (size_t i = 0; i < peer->pkey_count; i++)
        if (within("a partition key", peer->pkeys[i].key, 1, UINT16_MAX, err) < 0)
            return -1;
    if (within("lid", peer->lid, 0, UINT16_MAX, err) < 0 ||
        within("mtu_bytes", peer->mtu_bytes, MTU_BYTES_MIN, MTU_BYTES_MAX, err) < 0 ||
        within("psn", peer->psn, 0, NUMBER_24_BITS_MAX, err) < 0 ||
        within("address", peer->address, 0, INT64_MAX, err) < 0 ||
        within("rkey", peer->rkey, 0, UINT32_MAX, err) < 0 ||
        within("size_bytes", peer->size_bytes, RDMA_SIZE_MIN, RDMA_SIZE_MAX, err) < 0 ||
        within("max_message_bytes", peer->max_message_bytes, 1, UINT32_MAX, err) < 0 ||
        within("max_reads", peer->max_reads, 0, UINT8_MAX, err) < 0)
        return -1;
    if (peer->mtu_bytes & (peer->mtu_bytes - 1))
        return error_set(err, "mtu_bytes must be a power of two");
    return 0;
}

int request_check_rail(enum message_kind kind, const struct rdma_step *step, size_t index,
                       const struct endpoint *endpoint, struct error *err)
{
    const struct rdma_step_rail *rail = &step->rails[index];

    switch (kind) {
    case MESSAGE_RDMA_CONNECT:
        if (step->confirm)
            return endpoint->connected ? 0 : error_set(err, "it has no connection to confirm");
        if (endpoint->connected)
            return error_set(err, "it is connected already");
        return check_peer(&rail->peer, endpoint, err) < 0 ? error_prefix(err, "peer") : 0;
    case MESSAGE_RDMA_RUN:
        if (!endpoint->connected || endpoint->unconfirmed)
            return error_set(err, "it is not connected");
        return step->once ? within("bytes", rail->bytes, 1, endpoint->peer.span_bytes, err) : 0;
    case MESSAGE_RDMA_FILL:
    case MESSAGE_RDMA_CHECK:
        if (kind == MESSAGE_RDMA_CHECK && step->both_ways &&
            within("bytes", rail->bytes, 1, (int64_t)endpoint_half(endpoint, 0).length, err) < 0)
            return -1;
        if ((kind == MESSAGE_RDMA_CHECK || rail->bytes != UNKNOWN) &&
            within("bytes", rail->bytes, kind == MESSAGE_RDMA_CHECK ? 1 : 0,
                   (int64_t)endpoint->memory.size, err) < 0)
            return -1;
        return within("pattern", rail->pattern, 0, INT64_MAX, err);
    default:
        return 0;
    }
}

static void place(struct endpoint_spec *spec, const struct rdma_port *port)
{
    const char *address = port->cm_address ? port->cm_address : port->gid;

    if (address) {
        spec->addressing = port->cm_address ? ADDRESS_BY_CM : ADDRESS_BY_GID;
        verbs_gid_parse(address, &spec->gid);
    }
    spec->roce_v2 = port->roce_v2;
    spec->tos = port->tos;
    spec->numa = port->numa;
    spec->gpu.turn = port->gpu_turn;
    snprintf(spec->gpu.pci, sizeof spec->gpu.pci, "%s", port->gpu ? port->gpu : "");
}

struct endpoint_spec request_spec(const struct message *request, size_t index)
{
    const struct rdma_open *open = &request->body.rdma_open;
    const struct rdma_port *port = &open->ports[index];
    struct endpoint_spec spec = {.port = port->port,
                                 .gid_index = port->gid_index,
                                 .numa = UNKNOWN,
                                 .pkey = UNKNOWN,
                                 .qps = 1,
                                 .share = {.buffer_bytes = RDMA_SIZE_MIN, .depth = 1}};

    snprintf(spec.hca, sizeof spec.hca, "%s", port->hca);
    if (request->kind == MESSAGE_RDMA_PROBE)
        return spec;
    place(&spec, port);
    spec.listens = open->side == 1;
    spec.on_gpu = open->on_gpu;
    spec.sl = open->sl;
    spec.pkey = open->pkey;
    spec.qps = open->qps == UNKNOWN ? DEFAULT_QPS : open->qps;
    spec.reach = open->reach;
    if (open->reach)
        return spec;
    spec.share = memory_share(memory_budget(), open->port_count, spec.qps, open->size_bytes);
    if (open->on_gpu) /* Only its queues count against memlock. */
        spec.share.buffer_bytes =
            memory_share(memory_ram_budget(), open->port_count, spec.qps, open->size_bytes)
                .buffer_bytes;
    return spec;
}
