#include "campaign/job/routing.h"

#include <string.h>

enum {
    LANES_PER_SHARED_NIC = 8
};

/* Parts of a lane's own payload. Headers add up to a third to it, at the smallest MTU. */
static const double proven_from = 0.95, absent_below = 0.1, carrier_from = 1.5, spare_from = 0.75;

static const struct hca_facts *card_of(const struct job *job, size_t lane, int side)
{
    return job->lanes[lane].ends[side].card;
}

/* The place of a GPU among the node's, or UNKNOWN. */
static int find_gpu(const struct node_facts *node, const char *pci)
{
    for (size_t i = 0; i < node->gpu_count; i++)
        if (text_equal(node->gpus[i].pci, pci))
            return (int)i;
    return UNKNOWN;
}

static struct placement on_host(const struct job *job, size_t lane, int side)
{
    return (struct placement){.gpu_turn = UNKNOWN, .numa = card_of(job, lane, side)->numa};
}

/* A card with no PCI address has no nearest GPU, and takes the one of `turn`. */
static struct placement on_gpu(const struct job *job, size_t lane, int side, int turn)
{
    const struct node_facts *node = job->facts[side];
    const struct hca_facts *card = card_of(job, lane, side);
    struct placement place = {true, card->gpu, UNKNOWN, card->numa};

    if (!place.gpu && node->gpu_count)
        place.gpu = node->gpus[(size_t)turn % node->gpu_count].pci;
    if (!place.gpu)
        place.gpu_turn = turn;
    return place;
}

/* By the card's place in its node and not in the job, so that a rail run alone keeps its GPU. */
static int turn_of(const struct job *job, size_t lane, int side)
{
    const struct node_facts *node = job->facts[side];
    size_t at = 0;

    while (at < node->hca_count && !text_equal(node->hcas[at].name, card_of(job, lane, side)->name))
        at++;
    return (int)at;
}

void routing_host_host(const struct job *job, size_t lane, struct placement out[2])
{
    for (int side = 0; side < 2; side++)
        out[side] = on_host(job, lane, side);
}

void routing_gpu_host(const struct job *job, size_t lane, struct placement out[2])
{
    out[0] = on_gpu(job, lane, 0, turn_of(job, lane, 0));
    out[1] = on_host(job, lane, 1);
}

void routing_gpu_gpu(const struct job *job, size_t lane, struct placement out[2])
{
    for (int side = 0; side < 2; side++) {
        int peers = find_gpu(job->facts[!side], card_of(job, lane, !side)->gpu);

        out[side] = on_gpu(job, lane, side, peers == UNKNOWN ? turn_of(job, lane, side) : peers);
    }
}

void routing_place(const struct job *job, size_t lane, enum memory memory, struct placement out[2])
{
    static void (*const rules[])(const struct job *, size_t, struct placement[2]) = {
        [MEMORY_HOST] = routing_host_host,
        [MEMORY_GPU] = routing_gpu_gpu,
        [MEMORY_GPU_HOST] = routing_gpu_host,
    };

    rules[memory](job, lane, out);
}

/* By how much the counters rose together. UNKNOWN where one is missing, full or reset. */
static int64_t meter_rise(const char *const names[2], const struct counters *before,
                          const struct counters *after)
{
    bool has_moved = false;
    int64_t sum = 0;

    for (size_t i = 0; i < 2 && names[i]; i++) {
        int64_t last = counters_value(after, names[i]),
                rise = counters_rise(before, after, names[i]);

        if (rise == UNKNOWN || last == UINT32_MAX || last == INT64_MAX ||
            __builtin_add_overflow(sum, rise, &sum))
            return UNKNOWN;
        has_moved |= last > 0;
    }
    return has_moved ? sum : UNKNOWN;
}

int64_t routing_counted_bytes(const struct counters *before, const struct counters *after,
                              bool sent, int mtu_bytes)
{
    for (const struct meter *meter = meters; meter < END_OF(meters, meter_count); meter++) {
        int64_t rise = meter_rise(meter->names[sent], before, after), bytes;
        int64_t unit_bytes = meter->unit_bytes ? meter->unit_bytes : mtu_bytes;

        if (rise != UNKNOWN && unit_bytes > 0 && !__builtin_mul_overflow(rise, unit_bytes, &bytes))
            return bytes;
    }
    return UNKNOWN;
}

static bool is_bond(const struct job_end *end)
{
    for (size_t i = 0; i < end->port->netdevs.count; i++)
        if (strstr(end->port->netdevs.items[i], "bond"))
            return true;
    return strstr(end->card->name, "bond") != NULL;
}

/* The counters of these may rightly show only a part of the traffic, or none. */
static bool may_undercount(const struct job *job, size_t lane, int side)
{
    const struct job_end *end = &job->lanes[lane].ends[side];

    for (size_t i = 0; i < end->card->port_count; i++)
        if (end->card->ports[i].unused)
            return true;
    if (text_starts_with(end->card->driver ? end->card->driver : "", "bnxt")) /* a second late */
        return true;
    return job->nodes[0] == job->nodes[1] || end->card->virtual_function || is_bond(end);
}

static bool same_card(const struct hca_facts *a, const struct hca_facts *b)
{
    return a == b || (a->system_guid && text_equal(a->system_guid, b->system_guid));
}

/* All the payload that was meant for a lane's port, which other lanes may be on too. */
static double payload_of_port(const struct job *job, int side, const struct tally *tallies,
                              size_t lane)
{
    double bytes = 0;

    for (size_t i = 0; i < job->lane_count; i++)
        if (job->lanes[i].ends[side].port == job->lanes[lane].ends[side].port)
            bytes += (double)tallies[i].moved_bytes;
    return bytes;
}

/* What a lane's port counted beyond its own payload and that of lanes already laid to it. */
static double spare_bytes(const struct job *job, int side, const struct tally *tallies, size_t lane)
{
    double own = payload_of_port(job, side, tallies, lane);
    double spare = (double)tallies[lane].counted_bytes - own;

    if (tallies[lane].moved_bytes == 0 || (double)tallies[lane].counted_bytes < own * carrier_from)
        return 0;
    for (size_t i = 0; i < job->lane_count; i++)
        if (tallies[i].route == ROUTE_SHARED && tallies[i].carrier == lane)
            spare -= (double)tallies[i].moved_bytes;
    return spare;
}

static void judge_lane(const struct job *job, int side, struct tally *tallies, size_t lane)
{
    struct tally *tally = &tallies[lane];
    double moved = (double)tally->moved_bytes, counted = (double)tally->counted_bytes;
    double most_spare = moved * spare_from;

    if (tally->moved_bytes == 0 || tally->counted_bytes == UNKNOWN)
        return;
    if (counted >= payload_of_port(job, side, tallies, lane) * proven_from)
        tally->route = ROUTE_PROVEN;
    if (counted >= moved * absent_below || may_undercount(job, lane, side))
        return;
    for (size_t i = 0; i < job->lane_count; i++) {
        double spare = spare_bytes(job, side, tallies, i);

        if (spare > most_spare && !same_card(card_of(job, i, side), card_of(job, lane, side))) {
            most_spare = spare;
            tally->route = ROUTE_SHARED;
            tally->carrier = i;
        }
    }
}

void routing_judge(const struct job *job, int side, struct tally *tallies)
{
    size_t shared = 0;

    for (size_t i = 0; i < job->lane_count; i++)
        tallies[i].route = ROUTE_UNPROVEN;
    for (size_t i = 0; i < job->lane_count; i++) {
        judge_lane(job, side, tallies, i);
        shared += tallies[i].route == ROUTE_SHARED;
    }
    for (size_t i = 0; i < job->lane_count && shared > job->lane_count / LANES_PER_SHARED_NIC; i++)
        if (tallies[i].route == ROUTE_SHARED)
            tallies[i].route = ROUTE_COLLAPSED;
}

char *routing_describe(const struct job *job, int side, const struct tally *tallies, size_t lane)
{
    const struct tally *own = &tallies[lane], *other = &tallies[own->carrier];

    return xasprintf("the bytes of %s went through %s: the first counted %lld of its %lld bytes, "
                     "and the second %lld where it had %lld of its own",
                     card_of(job, lane, side)->name, card_of(job, own->carrier, side)->name,
                     (long long)own->counted_bytes, (long long)own->moved_bytes,
                     (long long)other->counted_bytes, (long long)other->moved_bytes);
}
