#include "tests/twin/standin/wire.h"

#include <math.h>

#include "tests/twin/standin/counters.h"
#include "tests/twin/standin/route.h"
#include "tests/twin/standin/share.h"

enum {
    CACHED_BYTES_MAX = 4 << 20, /* a larger buffer is in the socket's memory */
    INFINIBAND_HEADER_BYTES = 26,
    ROCE_HEADER_BYTES = 62,
};

/* Bytes until the next wrong one. They come independently of each other. */
static double draw_gap(struct wire *wire)
{
    wire->random = wire->random * 6364136223846793005u + 1442695040888963407u;
    return -log((double)((wire->random >> 11) + 1) / 0x1p53) * wire->corrupt_every;
}

static double share_of(int64_t every)
{
    return every ? 1.0 / (double)every : 0;
}

void wire_reset(struct wire *wire)
{
    wire->generation = 0;
    copier_reset(&wire->copier);
}

void wire_aim(struct wire *wire, const struct qp_slot *own, const struct qp_slot *peer, bool writes,
              uint64_t own_length, uint64_t peer_length)
{
    bool own_cached = own_length <= CACHED_BYTES_MAX, peer_cached = peer_length <= CACHED_BYTES_MAX;
    struct flow flow = writes ? (struct flow){own->port, peer->port, own_cached, peer_cached}
                              : (struct flow){peer->port, own->port, peer_cached, own_cached};
    const struct port *a = model_port(own->port), *b = model_port(peer->port);
    int64_t generation = model_get()->fleet.generation;
    struct flow crew[CREW_MAX];
    double corrupt_share = share_of(a->corrupt_every) + share_of(b->corrupt_every);

    if (wire->generation == generation && wire->flow.source == flow.source &&
        wire->flow.sink == flow.sink && wire->writes == writes)
        return;
    wire_settle(wire, 0);
    wire->flow = flow;
    wire->writes = writes;
    wire->generation = generation;
    wire->ns_per_byte = 8 / share_gbps(crew, crew_meet(flow, crew));
    wire->round_trip_ns = a->latency_ns + b->latency_ns;
    wire->mtu_shift = __builtin_ctz((unsigned)own->mtu_bytes);
    wire->family_events = !a->ethernet                   ? 0
                          : route_is_ipv4(own->peer_gid) ? IPV4_EVENTS
                                                         : IPV6_EVENTS;
    wire->random ^= own->send_psn;
    wire->corrupt_every = corrupt_share > 0 ? 1 / corrupt_share : 0;
    wire->until_corrupt = draw_gap(wire);
}

void wire_stand_still(struct wire *wire)
{
    struct flow crew[CREW_MAX];

    wire->generation = 0;
    crew_meet((struct flow){NONE, NONE, false, false}, crew);
}

static void corrupt(struct wire *wire, const struct move *move)
{
    /* The copier holds no more, and a buffer with so many wrong bytes needs no more. */
    for (int i = 0; wire->until_corrupt < (double)move->length && i < COPIER_FLIPS_MAX; i++) {
        copier_flip(&wire->copier, move->local + (uint64_t)wire->until_corrupt);
        wire->until_corrupt += draw_gap(wire);
    }
    wire->until_corrupt = fmax(wire->until_corrupt - (double)move->length, 0);
}

bool wire_carry(struct wire *wire, const struct move *move)
{
    if (move->length && !copier_move(&wire->copier, move))
        return false;
    if (wire->corrupt_every > 0)
        corrupt(wire, move);
    wire->bytes += move->length;
    wire->packets += move->length ? ((move->length - 1) >> wire->mtu_shift) + 1 : 1;
    wire->requests++;
    return true;
}

static void count_packets(const struct wire *wire, int from, int to, uint64_t payload_bytes,
                          uint64_t packets)
{
    int family = wire->family_events;
    uint64_t bytes =
        payload_bytes + packets * (family ? ROCE_HEADER_BYTES : INFINIBAND_HEADER_BYTES);

    for (int first = 0;; first = family) {
        counters_add(from, first + TX_BYTES, bytes);
        counters_add(to, first + RX_BYTES, bytes);
        counters_add(from, first + TX_PACKETS, packets);
        counters_add(to, first + RX_PACKETS, packets);
        if (first == family)
            break;
    }
}

static uint64_t occurrences(const struct wire *wire, int64_t every)
{
    uint64_t before = wire->counted_bytes;

    return every ? (before + wire->bytes) / (uint64_t)every - before / (uint64_t)every : 0;
}

/* A damaged frame is counted where it arrives: at the sink's port, or else at a switch. */
static void count_losses(const struct wire *wire)
{
    int source = wire->flow.source, sink = wire->flow.sink;
    uint64_t arrived = occurrences(wire, model_port(sink)->damage_every);
    uint64_t lost = arrived + occurrences(wire, model_port(source)->damage_every);
    uint64_t marks = occurrences(wire, model_port(sink)->mark_every);

    counters_add(model_port(sink)->cable, CABLE_ERRORS, arrived);
    counters_add(sink, OUT_OF_SEQUENCE, lost);
    counters_add(source, SEQUENCE_ERRORS, lost);
    counters_add(source, RETRANSMITS, lost);
    if (!wire->family_events)
        return;
    counters_add(sink, ECN_MARKS, marks);
    counters_add(sink, CNPS_SENT, marks);
    counters_add(source, CNPS_HANDLED, marks);
    counters_add(source, LOSS_CNPS, lost);
    counters_add(source, CNPS_HANDLED_OR_LOSS, marks + lost);
}

void wire_settle(struct wire *wire, int64_t skipped_ns)
{
    int source = wire->flow.source, sink = wire->flow.sink;

    if (wire->requests == 0)
        return;
    copier_settle(&wire->copier);
    count_packets(wire, source, sink, wire->bytes, wire->packets);
    count_packets(wire, sink, source, 0, wire->requests); /* acknowledgements, or read requests */
    counters_add(source, wire->writes ? TX_WRITES : RX_READS, wire->requests);
    counters_add(sink, wire->writes ? RX_WRITES : TX_READS, wire->requests);
    count_losses(wire);
    counters_skip(source, skipped_ns);
    counters_skip(sink, skipped_ns);
    wire->counted_bytes += wire->bytes;
    wire->bytes = wire->packets = wire->requests = 0;
}
