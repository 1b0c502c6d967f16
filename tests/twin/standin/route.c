#include "tests/twin/standin/route.h"

#include <errno.h>
#include <infiniband/verbs.h>
#include <signal.h>
#include <string.h>

#include "tests/twin/standin/clock.h"

enum {
    RESOLVE_LIMIT_NS = NS_PER_S, /* in rdma_addr_find_l2_eth_by_grh */
    FULL_MEMBER = 0x8000,
};

bool route_is_ipv4(const uint8_t *gid)
{
    static const uint8_t mapped[12] = {[10] = 0xff, [11] = 0xff};

    return memcmp(gid, mapped, sizeof mapped) == 0;
}

static bool is_link_local(const uint8_t *gid)
{
    return gid[0] == 0xfe && gid[1] == 0x80;
}

static bool is_on_link(const struct gid *own, const uint8_t *other)
{
    size_t whole = (size_t)own->prefix_bits / 8;
    int rest = (int)own->prefix_bits % 8;

    return memcmp(own->raw, other, whole) == 0 &&
           (rest == 0 || (own->raw[whole] ^ other[whole]) >> (8 - rest) == 0);
}

static bool answers_neighbours(const struct port *port)
{
    return port->state == IBV_PORT_ACTIVE && port->fabric != NONE && port->cut != CUT_COLD;
}

static bool holds(const struct port *port, const uint8_t *gid)
{
    for (size_t i = 0; i < TABLE_LENGTH; i++)
        if (memcmp(port->gids[i].raw, gid, sizeof port->gids[i].raw) == 0)
            return true;
    return false;
}

static bool finds_neighbour(const struct port *own, const uint8_t *gid)
{
    const struct fleet *fleet = &model_get()->fleet;

    for (int i = 0; i < fleet->port_count; i++) {
        const struct port *other = &fleet->ports[i];

        if (other->segment == own->segment && answers_neighbours(other) && holds(other, gid))
            return true;
    }
    return false;
}

int route_resolve(const struct qp_slot *own)
{
    const struct port *port = model_port(own->port);
    const struct gid *gid = &port->gids[own->gid_index];
    bool on_link = is_on_link(gid, own->peer_gid);
    bool by_router = !on_link && port->routed && !is_link_local(gid->raw);

    if (gid->roce_version == 0)
        return ENODATA;
    if (route_is_ipv4(gid->raw) != route_is_ipv4(own->peer_gid))
        return EINVAL;
    /* A link-local RoCE v1 GID has the MAC address in it. */
    if (holds(port, own->peer_gid) || (gid->roce_version == 1 && is_link_local(own->peer_gid)))
        return 0;
    /* With no route, IPv4 still asks on the interface that the GID belongs to. */
    if (!on_link && !by_router && !route_is_ipv4(gid->raw))
        return ENETUNREACH;
    if (answers_neighbours(port) &&
        (by_router || (on_link && finds_neighbour(port, own->peer_gid))))
        return 0;
    clock_advance_to(clock_modelled_ns() + RESOLVE_LIMIT_NS);
    return ETIMEDOUT;
}

static bool ethernet_delivers(const struct qp_slot *from, const struct qp_slot *to)
{
    const struct port *a = model_port(from->port), *b = model_port(to->port);
    const struct gid *source = &a->gids[from->gid_index], *target = &b->gids[to->gid_index];

    if (memcmp(from->peer_gid, target->raw, sizeof target->raw) != 0 ||
        source->roce_version != target->roce_version || source->plane != target->plane)
        return false;
    return a->segment == b->segment ||
           (a->routed && source->roce_version == 2 && !is_link_local(source->raw));
}

static bool infiniband_delivers(const struct qp_slot *from, const struct qp_slot *to)
{
    const struct port *a = model_port(from->port), *b = model_port(to->port);
    int64_t sent = a->pkeys[from->pkey], wanted = b->pkeys[to->pkey];

    return from->peer_lid == b->lid && (sent & ~FULL_MEMBER) &&
           (sent | FULL_MEMBER) == (wanted | FULL_MEMBER) && ((sent | wanted) & FULL_MEMBER);
}

/* A port that sends to itself needs no cable. */
static bool delivers(const struct qp_slot *from, const struct qp_slot *to)
{
    const struct port *a = model_port(from->port), *b = model_port(to->port);

    if (a->state != IBV_PORT_ACTIVE || from->mtu_bytes > a->mtu_bytes ||
        from->mtu_bytes != to->mtu_bytes)
        return false;
    if (a != b && (a->cut != CUT_NONE || a->fabric == NONE || a->fabric != b->fabric))
        return false;
    return (a->ethernet ? ethernet_delivers : infiniband_delivers)(from, to);
}

bool route_joins(const struct qp_slot *a, const struct qp_slot *b)
{
    return delivers(a, b) && delivers(b, a);
}

struct qp_slot *route_responder(const struct qp_slot *own, uint32_t own_number)
{
    struct model *model = model_get();
    struct qp_slot *peer = &model->qps[own->peer_number % SLOTS];

    if ((peer->state != IBV_QPS_RTR && peer->state != IBV_QPS_RTS) ||
        peer->peer_number != own_number || peer->receive_psn != own->send_psn)
        return NULL;
    /* A process that was killed has left its slots as they were. */
    if (model->fleet.real_time && kill(peer->pid, 0) < 0 && errno == ESRCH)
        return NULL;
    return route_joins(own, peer) ? peer : NULL;
}
