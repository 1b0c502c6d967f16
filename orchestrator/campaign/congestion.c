#include "campaign/congestion.h"

#include <string.h>
#include <sys/param.h>

#include "campaign/routing.h"

enum {
    MTU_BYTES_MAX = 4096,
    MTU_BYTES_MIN = 256,
    ROCE_HEADER_BYTES = 96,
    RISE_LEAST = 100, /* of a counter, below which a quiet port proves nothing */
};

/* Beyond a transfer's payload, with its headers and acknowledgements, the bytes are others'. */
#define SHARED_FROM 1.4

/* A sender at line rate causes a little of each by itself. */
static const struct sign {
    enum pushback kind;
    const char *name; /* for pause frames, which each driver names its own way: their direction */
    bool pause;
    double least_per_mib;
} signs[] = {
    {PUSHBACK_SENDING, "port_xmit_wait", false, 13000}, /* a tick for 20 words that were sent */
    {PUSHBACK_SENDING, "rp_cnp_handled", false, 0.25},  /* one for 1,000 packets of 4 KiB */
    {PUSHBACK_SENDING, "rx", true, 0.25},
    {PUSHBACK_RECEIVING, "np_ecn_marked_roce_packets", false, 0.25},
    {PUSHBACK_RECEIVING, "np_cnp_sent", false, 0.25},
    {PUSHBACK_OWN, "tx", true, 0.25},
};

static const char *const others_stored[] = {
    "rp_cnp_ignored",
    "link_downed",
    "carrier_down_count",
    "aer_dev_correctable",
    "aer_dev_nonfatal",
    "aer_dev_fatal",
    NULL,
};

/* Only Soft-RoCE needs it, as it counts packets and not bytes. */
static int packet_bytes(const struct node_facts *facts, const struct port_facts *port)
{
    int bytes = MTU_BYTES_MAX;

    for (size_t i = 0; i < facts->netdev_count; i++)
        while (strings_contain(&port->netdevs, facts->netdevs[i].name) && bytes > MTU_BYTES_MIN &&
               facts->netdevs[i].mtu > 0 && bytes + ROCE_HEADER_BYTES > facts->netdevs[i].mtu)
            bytes /= 2;
    return bytes;
}

static double counted_bytes(struct interval port, bool sent, int mtu_bytes)
{
    int64_t bytes = routing_counted_bytes(port.before, port.after, sent, mtu_bytes);

    return (double)MAX(bytes, 0);
}

struct traffic congestion_traffic(const struct node_facts *facts, const struct port_facts *port,
                                  const struct port_window *window)
{
    struct interval interval = {&window->before, &window->after};
    double gbps_per_byte = window->elapsed_ms > 0 ? 8e-6 / window->elapsed_ms : 0;
    int mtu_bytes = packet_bytes(facts, port);

    return (struct traffic){counted_bytes(interval, true, mtu_bytes) * gbps_per_byte,
                            counted_bytes(interval, false, mtu_bytes) * gbps_per_byte};
}

static bool is_sign(const struct sign *sign, const char *name)
{
    if (!sign->pause)
        return text_equal(sign->name, name);
    return counter_is_pause(name) && strstr(name, sign->name) && !strstr(name, "duration") &&
           !strstr(name, "transition");
}

static bool is_stored(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (is_sign(&signs[i], name))
            return true;
    return counter_is_pause(name) || names_find(others_stored, name) >= 0;
}

json_t *congestion_rises(struct interval port)
{
    json_t *rises = NULL;

    for (size_t i = 0; i < port.after->count; i++) {
        const char *name = port.after->items[i].name;
        int64_t rise = is_stored(name) ? counters_rise(port.before, port.after, name) : 0;

        if (rise <= 0)
            continue;
        rises = rises ? rises : json_object();
        json_object_set_new(rises, name, json_integer(rise));
    }
    return rises;
}

const char *congestion_sign(struct interval port, enum pushback kind, double bytes)
{
    for (const struct sign *sign = signs; sign < signs + COUNT_OF(signs); sign++) {
        double least = MAX(sign->least_per_mib * bytes / (1 << 20), RISE_LEAST);

        for (size_t i = 0; sign->kind == kind && i < port.after->count; i++) {
            const char *name = port.after->items[i].name;

            if (is_sign(sign, name) &&
                (double)counters_rise(port.before, port.after, name) >= least)
                return name;
        }
    }
    return NULL;
}

struct strain congestion_strain(const struct interval ends[2], int from, int64_t bytes,
                                int mtu_bytes)
{
    double payload = (double)bytes;
    struct strain strain = {.held_back =
                                (congestion_sign(ends[from], PUSHBACK_SENDING, payload) ||
                                 congestion_sign(ends[!from], PUSHBACK_RECEIVING, payload)) &&
                                !congestion_sign(ends[!from], PUSHBACK_OWN, payload)};

    /* Where only packets are counted, those that go back are mostly small acknowledgements. */
    for (int side = 0; side < 2; side++)
        strain.surplus[side] = counted_bytes(ends[side], side == from, mtu_bytes) +
                                   counted_bytes(ends[side], side != from, mtu_bytes / 3) >
                               payload * SHARED_FROM;
    return strain;
}
