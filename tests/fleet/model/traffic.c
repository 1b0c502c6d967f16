#include "tests/fleet/model/traffic.h"

#include <math.h>
#include <stdlib.h>

#include "common/alloc.h"

#define PAYLOAD_SHARE 0.979 /* of a RoCE link's rate, with packets of 4 KiB */
#define LEAF_TRIP_US 4.0
#define CROSSING_TRIP_US 6.4 /* two more switches, there and back */
#define MARKED_SHARE 0.02    /* of the packets of a transfer that shares an uplink */

enum {
    CACHED_BYTES = 4 << 20, /* a larger buffer is in the socket's memory */
    REQUEST_BYTES = 1 << 20,
    SOCKET_RAILS = RAILS / 2,
    UPLINK_RAILS = 2,
    ONCE_AMONG = 4, /* a fault that shows once does so in one of the first so many transfers */
};

enum way {
    OUT,
    IN,
    WAYS
};

/* What each draw is for, so that no two of them agree. */
enum purpose {
    FOR_END,
    FOR_TRANSFER,
    FOR_CONNECTION,
    FOR_ONCE,
    FOR_COLLISION,
    FOR_DEAD_CROSSING,
    FOR_RADIUS,
    FOR_ANGLE,
};

struct card {
    struct card_record record;
    uint64_t shown_on; /* the connection on which its fault showed last */
    uint32_t figures;
    int running[WAYS];
    double counts[COUNT_KINDS];
};

/* One direction of all the uplinks of a leaf. */
struct uplink {
    int running;
    double area; /* the share that each transfer got, summed over time */
    double summed_ms;
};

struct traffic {
    const struct cluster *cluster;
    struct card *cards;
    struct uplink (*uplinks)[WAYS];
    double first_ms; /* when the first transfer began, or NAN */
};

struct traffic *traffic_create(const struct cluster *cluster)
{
    struct traffic *traffic = xcalloc(1, sizeof *traffic);

    traffic->cluster = cluster;
    traffic->cards = xcalloc((size_t)cluster->card_count, sizeof *traffic->cards);
    traffic->uplinks = xcalloc((size_t)cluster->leaf_count, sizeof *traffic->uplinks);
    traffic->first_ms = NAN;
    return traffic;
}

void traffic_destroy(struct traffic *traffic)
{
    if (!traffic)
        return;
    free(traffic->cards);
    free(traffic->uplinks);
    free(traffic);
}

static double draw(const struct traffic *traffic, enum purpose purpose, int card, uint64_t turn)
{
    return cluster_draw(traffic->cluster, purpose, (uint64_t)card, turn);
}

uint32_t traffic_open(struct traffic *traffic, int card)
{
    int turn = traffic->cards[card].record.connections++;

    return (uint32_t)(draw(traffic, FOR_END, card, (uint64_t)turn) * (1 << 24));
}

static int card_at(const struct transfer *transfer, enum way way)
{
    return way == OUT ? transfer->source : transfer->sink;
}

static bool crosses(const struct traffic *traffic, int card, int peer)
{
    return cluster_leaf_of(traffic->cluster, card) != cluster_leaf_of(traffic->cluster, peer);
}

/* The absolute value of a normal variable whose deviation is the scenario's spread. */
static double draw_spread(struct traffic *traffic, int card)
{
    double spread = traffic->cluster->scenario.spread / 100;
    uint32_t turn = traffic->cards[card].figures++;

    if (spread == 0)
        return 0;
    return fmin(0.99, fabs(spread * sqrt(-2 * log(1 - draw(traffic, FOR_RADIUS, card, turn))) *
                           cos(2 * M_PI * draw(traffic, FOR_ANGLE, card, turn))));
}

/* A time in which nothing passes. One that never comes is from INFINITY. */
struct outage {
    double from_ms, to_ms;
};

/* The one that goes on at `now_ms`, or else the next. */
static struct outage next_outage(const struct traffic *traffic, double at_s, double for_s,
                                 double every_s, double now_ms)
{
    double from_ms = (isnan(traffic->first_ms) ? now_ms : traffic->first_ms) + at_s * 1000;
    double over_ms = now_ms - from_ms - for_s * 1000;

    if (for_s == 0 || (over_ms >= 0 && every_s == 0))
        return (struct outage){INFINITY, INFINITY};
    if (over_ms >= 0)
        from_ms += (floor(over_ms / (every_s * 1000)) + 1) * every_s * 1000;
    return (struct outage){fmax(from_ms, now_ms), from_ms + for_s * 1000};
}

static struct outage path_outage(const struct traffic *traffic, int card, int peer, double now_ms)
{
    const struct cluster *cluster = traffic->cluster;
    struct outage first =
        next_outage(traffic, cluster->scenario.stall_at_s, cluster->scenario.stall_s,
                    cluster->scenario.stall_every_s, now_ms);

    for (int end = 0; end < 2; end++) {
        const struct plant *fault =
            cluster->leaf_faults[cluster_leaf_of(cluster, end ? peer : card)];
        struct outage own =
            fault ? next_outage(traffic, fault->at_s, fault->for_s, fault->every_s, now_ms) : first;

        if (own.from_ms <= first.to_ms && first.from_ms <= own.to_ms)
            first = (struct outage){fmin(own.from_ms, first.from_ms), fmax(own.to_ms, first.to_ms)};
        else if (own.from_ms < first.from_ms)
            first = own;
    }
    return first;
}

/* Full load is left for traffic_gbps, since the node's other transfers have yet to begin. */
static bool is_hit(const struct traffic *traffic, const struct transfer *transfer, enum way way)
{
    int card = card_at(transfer, way), turn = traffic->cards[card].record.timed_transfers;
    const struct plant *fault = traffic->cluster->card_faults[card];

    switch (fault->occasion) {
    case OCCASION_ALWAYS:
        return true;
    case OCCASION_SENDING:
        return way == OUT;
    case OCCASION_RECEIVING:
        return way == IN;
    case OCCASION_SOME_TRANSFERS:
        return transfer->timed &&
               draw(traffic, FOR_TRANSFER, card, (uint64_t)turn) * 100 < fault->chance;
    case OCCASION_SOME_CONNECTIONS:
        return draw(traffic, FOR_CONNECTION, card, transfer->connection) * 100 < fault->chance;
    case OCCASION_ONCE:
        return transfer->timed && turn == (int)(draw(traffic, FOR_ONCE, card, 0) * ONCE_AMONG);
    default:
        return false;
    }
}

static double card_gbps(const struct traffic *traffic, int card)
{
    return cluster_port_gbps(traffic->cluster, card / RAILS) * PAYLOAD_SHARE;
}

static double path_gbps(const struct traffic *traffic, const struct transfer *transfer)
{
    return fmin(card_gbps(traffic, transfer->source), card_gbps(traffic, transfer->sink));
}

static void note_shown(struct card *card, const struct transfer *transfer)
{
    card->record.shown += card->record.shown == 0 || card->shown_on != transfer->connection;
    card->shown_on = transfer->connection;
}

static void apply_fault(struct traffic *traffic, struct transfer *transfer, enum way way)
{
    int card = card_at(transfer, way);
    const struct plant *fault = traffic->cluster->card_faults[card];
    double left;

    if (!fault || !is_hit(traffic, transfer, way))
        return;
    /* A slow card keeps a share of its own rate, which a slower partner may hide. */
    left = fault->rate / 100 * card_gbps(traffic, card) / path_gbps(traffic, transfer);
    if (fault->effect == EFFECT_SLOW)
        transfer->share = fmin(transfer->share, left);
    if (fault->effect == EFFECT_LOSS) {
        transfer->share = fmin(transfer->share, fault->rate / 100);
        transfer->loss += fault->loss / 100;
    }
    transfer->dead |= fault->effect == EFFECT_DEAD;
    transfer->corrupt |= fault->effect == EFFECT_CORRUPT;
    if (transfer->timed || fault->effect == EFFECT_DEAD || fault->effect == EFFECT_CORRUPT)
        note_shown(&traffic->cards[card], transfer);
}

/* A switch picks the uplink by a hash of the connection, so its fate lasts as long as that. */
static void apply_spine(const struct traffic *traffic, struct transfer *transfer)
{
    const struct scenario *scenario = &traffic->cluster->scenario;

    if (!crosses(traffic, transfer->source, transfer->sink))
        return;
    transfer->collides =
        draw(traffic, FOR_COLLISION, transfer->source, transfer->connection) * 100 <
        scenario->collisions;
    transfer->dead |=
        draw(traffic, FOR_DEAD_CROSSING, transfer->source + transfer->sink, transfer->connection) *
            100 <
        scenario->dead_crossings;
}

/* A transfer cannot end during an outage, since it has requests in flight. */
static void apply_outage(const struct traffic *traffic, struct transfer *transfer, double now_ms)
{
    struct outage outage = transfer->dead
                               ? (struct outage){now_ms, INFINITY}
                               : path_outage(traffic, transfer->source, transfer->sink, now_ms);
    double limit_ms = fmin(transfer->patience_ms, DEAD_PATH_MS);

    transfer->takes_ms = transfer->duration_ms;
    if (outage.from_ms > now_ms + transfer->duration_ms)
        return;
    transfer->dead = outage.to_ms - outage.from_ms >= limit_ms;
    transfer->stalled_ms = fmin(outage.to_ms - outage.from_ms, limit_ms);
    transfer->takes_ms = outage.from_ms - now_ms + transfer->stalled_ms;
    if (!transfer->dead)
        transfer->takes_ms = fmax(transfer->takes_ms, transfer->duration_ms);
}

static double uplink_share(const struct traffic *traffic, const struct uplink *uplink)
{
    const struct scenario *scenario = &traffic->cluster->scenario;
    double room = scenario->group_nodes * scenario->rails_per_leaf / scenario->spine;

    return uplink->running > room ? room / uplink->running : 1;
}

/* The uplink that a crossing transfer takes at one end, summed up to now. */
static struct uplink *uplink_at(struct traffic *traffic, const struct transfer *transfer,
                                enum way way, double now_ms)
{
    struct uplink *uplink =
        &traffic->uplinks[cluster_leaf_of(traffic->cluster, card_at(transfer, way))][way];

    uplink->area += uplink_share(traffic, uplink) * (now_ms - uplink->summed_ms);
    uplink->summed_ms = now_ms;
    return uplink;
}

/* A dead transfer loads nothing. */
static void add_load(struct traffic *traffic, const struct transfer *transfer, int change,
                     double now_ms)
{
    for (enum way way = 0; way < WAYS && !transfer->dead; way++) {
        traffic->cards[card_at(transfer, way)].running[way] += change;
        if (crosses(traffic, transfer->source, transfer->sink))
            uplink_at(traffic, transfer, way, now_ms)->running += change;
    }
}

void traffic_begin(struct traffic *traffic, struct transfer *transfer, double now_ms)
{
    if (isnan(traffic->first_ms))
        traffic->first_ms = now_ms;
    transfer->dead = transfer->corrupt = transfer->collides = false;
    transfer->stalled_ms = transfer->loss = 0;
    transfer->began_ms = now_ms;
    transfer->share = 1;
    apply_fault(traffic, transfer, OUT);
    apply_fault(traffic, transfer, IN);
    apply_spine(traffic, transfer);
    apply_outage(traffic, transfer, now_ms);
    add_load(traffic, transfer, 1, now_ms);
    for (enum way way = 0; way < WAYS; way++) {
        traffic->cards[card_at(transfer, way)].record.timed_transfers += transfer->timed;
        transfer->uplink_areas[way] = uplink_at(traffic, transfer, way, now_ms)->area;
    }
}

/* How many transfers run one way on the `rails` neighbouring cards that `card` is among. */
static int load_among(const struct traffic *traffic, int card, int rails, enum way way)
{
    int load = 0;

    for (int i = card - card % rails, end = i + rails; i < end; i++)
        load += traffic->cards[i].running[way];
    return load;
}

static double host_gbps(struct traffic *traffic, const struct transfer *transfer, enum way way)
{
    const struct scenario *scenario = &traffic->cluster->scenario;
    int card = card_at(transfer, way);
    const struct plant *fault = traffic->cluster->card_faults[card];
    double gbps = card_gbps(traffic, card) * (1 - scenario->job / 100);

    if (fault && fault->occasion == OCCASION_FULL_LOAD &&
        load_among(traffic, card, RAILS, way) >= RAILS) {
        gbps *= fault->rate / 100;
        if (transfer->timed)
            note_shown(&traffic->cards[card], transfer);
    }
    gbps /= load_among(traffic, card, 1, way);
    if (scenario->uplink_gbps > 0)
        gbps = fmin(gbps, scenario->uplink_gbps / load_among(traffic, card, UPLINK_RAILS, way));
    if (scenario->memory_gbps > 0 && transfer->buffer_bytes > CACHED_BYTES)
        gbps = fmin(gbps, scenario->memory_gbps / load_among(traffic, card, SOCKET_RAILS, way));
    return gbps;
}

static double spine_share(struct traffic *traffic, const struct transfer *transfer, double now_ms)
{
    double share = transfer->collides ? 0.5 : 1, elapsed_ms = now_ms - transfer->began_ms;

    for (enum way way = 0; way < WAYS && crosses(traffic, transfer->source, transfer->sink);
         way++) {
        const struct uplink *uplink = uplink_at(traffic, transfer, way, now_ms);

        share =
            fmin(share, elapsed_ms >= 1 ? (uplink->area - transfer->uplink_areas[way]) / elapsed_ms
                                        : uplink_share(traffic, uplink));
    }
    return share;
}

double traffic_gbps(struct traffic *traffic, const struct transfer *transfer, double now_ms)
{
    double gbps;

    if (transfer->dead)
        return 0;
    gbps = path_gbps(traffic, transfer) *
           fmin(transfer->share, spine_share(traffic, transfer, now_ms));
    gbps = fmin(gbps, fmin(host_gbps(traffic, transfer, OUT), host_gbps(traffic, transfer, IN)));
    return gbps * (1 - draw_spread(traffic, transfer->source));
}

void traffic_end(struct traffic *traffic, const struct transfer *transfer, double bytes,
                 double now_ms)
{
    double *sent = traffic->cards[transfer->source].counts;
    double *received = traffic->cards[transfer->sink].counts, packets = bytes / PACKET_BYTES;
    double marked = spine_share(traffic, transfer, now_ms) < 0.99 ? packets * MARKED_SHARE : 0;

    add_load(traffic, transfer, -1, now_ms);
    sent[COUNT_SENT_BYTES] += bytes;
    received[COUNT_RECEIVED_BYTES] += bytes;
    *(transfer->read ? &sent[COUNT_READS_SERVED] : &received[COUNT_WRITES_SERVED]) +=
        ceil(bytes / REQUEST_BYTES);
    sent[COUNT_LOST_SENDING] += packets * transfer->loss;
    received[COUNT_LOST_RECEIVING] += packets * transfer->loss;
    sent[COUNT_MARKED_SENDING] += marked;
    received[COUNT_MARKED_RECEIVING] += marked;
    (transfer->read ? received : sent)[COUNT_GIVEN_UP] += transfer->dead;
}

double traffic_ramp_share(double ramp_ms, double elapsed_ms)
{
    return elapsed_ms < ramp_ms ? elapsed_ms / ramp_ms / 2 : 1 - ramp_ms / elapsed_ms / 2;
}

static const struct plant *fault_with(const struct traffic *traffic, int card, enum effect effect)
{
    const struct plant *fault = traffic->cluster->card_faults[card];

    return fault && fault->effect == effect && fault->occasion == OCCASION_ALWAYS ? fault : NULL;
}

double traffic_latency_us(struct traffic *traffic, int card, int peer)
{
    double trip_us = crosses(traffic, card, peer) ? CROSSING_TRIP_US : LEAF_TRIP_US, times = 1;

    for (int end = 0; end < 2; end++) {
        const struct plant *fault = fault_with(traffic, end ? peer : card, EFFECT_LATENCY);

        times += fault ? fault->times - 1 : 0;
    }
    return trip_us * times * (1 + draw_spread(traffic, card));
}

bool traffic_reaches(const struct traffic *traffic, int card, int peer, double now_ms)
{
    return !fault_with(traffic, card, EFFECT_DEAD) && !fault_with(traffic, peer, EFFECT_DEAD) &&
           path_outage(traffic, card, peer, now_ms).from_ms > now_ms;
}

/* The job sends round a ring of all nodes, on each rail. */
static void count_job(const struct traffic *traffic, int source, int sink, double now_ms,
                      double *bytes, double *lost)
{
    double gbps = fmin(card_gbps(traffic, source), card_gbps(traffic, sink)), loss = 0;

    for (int end = 0; end < 2; end++) {
        int card = end ? sink : source;
        const struct plant *slow = fault_with(traffic, card, EFFECT_SLOW);
        const struct plant *lossy = fault_with(traffic, card, EFFECT_LOSS);

        gbps *= fault_with(traffic, card, EFFECT_DEAD) ? 0 : 1;
        gbps *= slow ? slow->rate / 100 : lossy ? lossy->rate / 100 : 1;
        loss += lossy ? lossy->loss / 100 : 0;
    }
    gbps *= traffic->cluster->scenario.job / 100;
    *bytes += gbps * 1e6 / 8 * now_ms;
    *lost += gbps * 1e6 / 8 * now_ms / PACKET_BYTES * loss;
}

void traffic_counts(const struct traffic *traffic, int card, double now_ms,
                    double counts[COUNT_KINDS])
{
    int cards = traffic->cluster->card_count;

    for (int i = 0; i < COUNT_KINDS; i++)
        counts[i] = traffic->cards[card].counts[i];
    count_job(traffic, card, (card + RAILS) % cards, now_ms, &counts[COUNT_SENT_BYTES],
              &counts[COUNT_LOST_SENDING]);
    count_job(traffic, (card + cards - RAILS) % cards, card, now_ms, &counts[COUNT_RECEIVED_BYTES],
              &counts[COUNT_LOST_RECEIVING]);
}

struct card_record traffic_record(const struct traffic *traffic, int card)
{
    return traffic->cards[card].record;
}
