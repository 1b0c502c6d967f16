#include "campaign/job/congestion.h"

#include <string.h>
#include <sys/param.h>

#include "campaign/fleet/ceilings.h"
#include "campaign/job/routing.h"

enum {
    RISE_LEAST = 100, /* of a counter, below which a quiet port proves nothing */
};

/* Beyond a transfer's payload, with its headers and acknowledgements, the bytes are others'. */
#define SHARED_FROM 1.4

enum signal {
    SIGNAL_WAIT,
    SIGNAL_ECN,
    SIGNAL_CNP,   /* mlx5 also makes these after a loss, so they count only beside ECN marks */
    SIGNAL_PAUSE, /* which each driver names its own way, so that the name is their direction */
};

/* By driver: mlx5, bnxt_re, irdma and ionic. */
static const struct sign {
    enum pushback kind;
    enum signal signal;
    const char *names[6];
} signs[] = {
    {PUSHBACK_SENDING, SIGNAL_WAIT, {"port_xmit_wait"}},
    {PUSHBACK_SENDING,
     SIGNAL_CNP,
     {"rp_cnp_handled", "rx_cnp_pkts", "cnpHandled", "rx_rdma_cnp_pkts"}},
    {PUSHBACK_SENDING, SIGNAL_PAUSE, {"rx"}},
    {PUSHBACK_RECEIVING,
     SIGNAL_ECN,
     {"np_ecn_marked_roce_packets", "rx_ecn_marked_pkts", "RxECNMrkd", "rx_rdma_ecn_pkts"}},
    {PUSHBACK_RECEIVING,
     SIGNAL_CNP,
     {"np_cnp_sent", "np_cnp_pkts", "tx_cnp_pkts", "cnpSent", "tx_rdma_cnp_pkts"}},
    {PUSHBACK_OWN, SIGNAL_PAUSE, {"tx"}},
};

/* Packets that arrived damaged. They slow a transfer by themselves, whatever else rose. */
static const char *const damage[] = {"rx_crc_errors_phy", "rx_symbol_err_phy", "rx_crc_errors",
                                     "port_rcv_errors", NULL};

/* Packets that were lost, or sent again. Both ends count them, wherever on the path it was. */
// clang-format off
static const char *const losses[] = {
    /* mlx5 */
    "local_ack_timeout_err", "packet_seq_err", "out_of_sequence", "roce_adp_retrans",
    "implied_nak_seq_err",
    /* bnxt_re. The last two are one counter, in Linux's driver and in Broadcom's. */
    "to_retransmits", "seq_err_naks_rcvd", "oos_drop_count", "res_oos_drop_count",
    /* irdma, in newer and older kernels */
    "RetransSegs", "tcpRetransSegs",
    /* ionic, with its own spelling */
    "tx_rdma_ack_timeout", "req_rx_pkt_seq_err", "resp_rx_outouf_seq",
    /* Soft-RoCE */
    "completer_retry_err", "out_of_seq_request", "rcvd_seq_err",
    NULL,
};
// clang-format on

static const char *const others_stored[] = {
    "rp_cnp_ignored",
    "link_downed",
    "carrier_down_count",
    "aer_dev_correctable",
    "aer_dev_nonfatal",
    "aer_dev_fatal",
    NULL,
};

/* A sender at line rate causes a little of each by itself. */
static double least_per_mib(enum signal signal)
{
    /* A tick for 20 words that were sent, and else one for 1,000 packets of 4 KiB. */
    return signal == SIGNAL_WAIT ? 13000 : 0.25;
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
    int mtu_bytes = ceiling_packet_bytes(facts, port);

    return (struct traffic){counted_bytes(interval, true, mtu_bytes) * gbps_per_byte,
                            counted_bytes(interval, false, mtu_bytes) * gbps_per_byte};
}

static bool is_sign(const struct sign *sign, const char *name)
{
    if (sign->signal != SIGNAL_PAUSE)
        return names_find(sign->names, name) >= 0;
    return counter_is_pause(name) && strstr(name, sign->names[0]) && !strstr(name, "duration") &&
           !strstr(name, "transition");
}

bool congestion_is_loss(const char *name)
{
    return names_find(losses, name) >= 0;
}

static bool is_stored(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (is_sign(&signs[i], name))
            return true;
    return counter_is_pause(name) || names_find(damage, name) >= 0 || congestion_is_loss(name) ||
           names_find(others_stored, name) >= 0;
}

json_t *congestion_rises(struct interval port)
{
    json_t *rises = NULL;

    for (size_t i = 0; i < port.after->count; i++) {
        const char *name = port.after->items[i].name;
        int64_t rise = counters_rise(port.before, port.after, name);

        if (rise <= 0 || !is_stored(name))
            continue;
        rises = rises ? rises : json_object();
        json_object_set_new(rises, name, json_integer(rise));
    }
    return rises;
}

static bool has_risen(struct interval port, const struct sign *sign, double least)
{
    for (size_t i = 0; i < port.after->count; i++) {
        const char *name = port.after->items[i].name;

        if (is_sign(sign, name) && (double)counters_rise(port.before, port.after, name) >= least)
            return true;
    }
    return false;
}

static bool is_marked(struct interval port)
{
    for (const struct sign *sign = signs; sign < signs + COUNT_OF(signs); sign++)
        if (sign->signal == SIGNAL_ECN && has_risen(port, sign, RISE_LEAST))
            return true;
    return false;
}

static bool is_damaged(struct interval port)
{
    for (const char *const *name = damage; *name; name++)
        if (counters_rise(port.before, port.after, *name) > 0)
            return true;
    return false;
}

/* `marks` is the port at which the ECN marks of this traffic would show. */
static bool shows(struct interval port, struct interval marks, enum pushback kind, double bytes)
{
    for (const struct sign *sign = signs; sign < signs + COUNT_OF(signs); sign++)
        if (sign->kind == kind &&
            has_risen(port, sign,
                      MAX(least_per_mib(sign->signal) * bytes / (1 << 20), RISE_LEAST)) &&
            (sign->signal != SIGNAL_CNP || is_marked(marks)))
            return true;
    return false;
}

bool congestion_shows(struct interval port, enum pushback kind, double bytes)
{
    return shows(port, port, kind, bytes) && (kind == PUSHBACK_OWN || !is_damaged(port));
}

struct strain congestion_strain(const struct interval ends[2], int from, int64_t bytes,
                                int64_t back_bytes, int mtu_bytes)
{
    struct interval sender = ends[from], receiver = ends[!from];
    double payload = (double)bytes;
    struct strain strain = {.held_back = (shows(sender, receiver, PUSHBACK_SENDING, payload) ||
                                          shows(receiver, receiver, PUSHBACK_RECEIVING, payload)) &&
                                         !shows(receiver, receiver, PUSHBACK_OWN, payload) &&
                                         !is_damaged(sender) && !is_damaged(receiver)};

    /* Where only packets are counted, those that go back are mostly small acknowledgements. */
    for (int side = 0; side < 2; side++)
        strain.surplus[side] = counted_bytes(ends[side], side == from, mtu_bytes) +
                                   counted_bytes(ends[side], side != from, mtu_bytes / 3) >
                               (payload + (double)back_bytes) * SHARED_FROM;
    return strain;
}
