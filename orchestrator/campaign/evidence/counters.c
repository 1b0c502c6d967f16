#include "campaign/evidence/counters.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define LOSSES_LEAST 5
#define LOSSES_PER_PACKET 1e-5
#define PACKET_BITS 32768

enum damage {
    DAMAGE_ERRORS,
    DAMAGE_DROP,
    DAMAGE_PCIE,
};

/*
 * Counters of the port's own links. Those of the transport (timeouts, sequence errors) rise at a
 * good port whose partner is bad, so they say nothing about it.
 */
static const struct link_counter {
    const char *name;
    int64_t full; /* InfiniBand's counters stop at their maximum */
    enum damage damage;
} link_counters[] = {
    {"link_downed", 0xff, DAMAGE_DROP},
    {"carrier_down_count", INT64_MAX, DAMAGE_DROP},
    {"link_error_recovery", 0xff},
    {"symbol_error", 0xffff},
    {"port_rcv_errors", 0xffff},
    {"local_link_integrity_errors", 0xf},
    {"excessive_buffer_overrun_errors", 0xf},
    {"rx_crc_errors_phy", INT64_MAX},
    {"rx_symbol_err_phy", INT64_MAX},
    {"rx_crc_errors", INT64_MAX},
    {"rx_icrc_encapsulated", INT64_MAX},
    {"aer_dev_correctable", INT64_MAX, DAMAGE_PCIE},
    {"aer_dev_nonfatal", INT64_MAX, DAMAGE_PCIE},
    {"aer_dev_fatal", INT64_MAX, DAMAGE_PCIE},
};

struct rises {
    struct strings link;
    struct strings pcie;
    bool dropped;
};

/* `last` is the counter's latest value, so that what happens between two jobs is not missed. */
static void read_counter(const struct link_counter *counter, const struct port_window *window,
                         int64_t *last, struct rises *rises)
{
    struct strings *words = counter->damage == DAMAGE_PCIE ? &rises->pcie : &rises->link;
    int64_t before = counters_value(&window->before, counter->name);
    int64_t after = counters_value(&window->after, counter->name);

    if (*last != UNKNOWN && (before == UNKNOWN || *last < before))
        before = *last;
    *last = after == UNKNOWN ? before : after;
    if (before == UNKNOWN || after < before)
        return;
    if (after > before)
        strings_addf(words, "%s rose by %" PRId64, counter->name, after - before);
    else if (after == counter->full)
        strings_addf(words, "%s is full at %" PRId64 ", so further errors go unseen", counter->name,
                     after);
    rises->dropped |= counter->damage == DAMAGE_DROP && after > before;
}

void counters_judge_errors(struct evidence *e, size_t node, size_t index,
                           const struct port_window *window)
{
    struct hca_state *port = &e->nodes[node].ports[index];
    struct rises rises = {0};
    struct incident *incident;

    if (!port->error_counts) {
        port->error_counts = xcalloc(COUNT_OF(link_counters), sizeof *port->error_counts);
        for (size_t i = 0; i < COUNT_OF(link_counters); i++)
            port->error_counts[i] = UNKNOWN;
    }
    for (size_t i = 0; i < COUNT_OF(link_counters); i++)
        read_counter(&link_counters[i], window, &port->error_counts[i], &rises);
    if (rises.link.count && !port->link_dropped && (!port->errors || rises.dropped)) {
        free(port->errors);
        port->errors = strings_join(&rises.link, ", ");
        port->link_dropped = rises.dropped;
        port->broken |= rises.dropped;
        if (rises.dropped && e->settings->rails > 0) { /* so that a spare takes its place */
            port->use = USE_BROKEN;
            port->reason = "it lost its link";
        }
        incident = incident_add(e, rises.dropped ? INCIDENT_LINK_DROP : INCIDENT_LINK_ERRORS, node);
        incident->port = index;
        strings_add(incident->evidence, port->errors);
    }
    if (rises.pcie.count && !port->pcie_errors) {
        port->pcie_errors = true;
        incident = incident_add(e, INCIDENT_PCIE_ERRORS, node);
        incident->port = index;
        strings_add(incident->evidence, arena_join(e->out->arena, &rises.pcie));
    }
    strings_free(&rises.link);
    strings_free(&rises.pcie);
}

double counters_count_losses(const struct port_window *window, struct strings *words)
{
    double losses = NAN;

    for (size_t i = 0; i < window->after.count; i++) {
        const char *name = window->after.items[i].name;
        int64_t rise = congestion_is_loss(name)
                           ? counters_rise(&window->before, &window->after, name)
                           : UNKNOWN;

        if (rise != UNKNOWN)
            losses = fmax(losses, 0) + (double)rise;
        if (rise > 0)
            strings_addf(words, "%s rose by %" PRId64, name, rise);
    }
    return losses;
}

bool counters_are_many_losses(double losses, double gbps, double elapsed_ms)
{
    return losses >= LOSSES_LEAST &&
           !(losses < LOSSES_PER_PACKET * gbps * 1e6 * elapsed_ms / PACKET_BITS);
}

static char *describe_rises(struct interval interval)
{
    json_t *rises = congestion_rises(interval), *rise;
    struct strings words = {0};
    const char *name;
    char *joined;

    json_object_foreach (rises, name, rise)
        strings_addf(&words, "%s rose by %lld", name, (long long)json_integer_value(rise));
    joined = words.count ? strings_join(&words, ", ") : NULL;
    strings_free(&words);
    json_decref(rises);
    return joined;
}

void counters_take_watch(struct evidence *e, size_t node, size_t index,
                         const struct port_window *window)
{
    struct hca_state *port = &e->nodes[node].ports[index];
    struct interval interval = {&window->before, &window->after};
    struct traffic traffic =
        congestion_traffic(&e->nodes[node].of->report->facts, port->of->facts, window);
    double sent_bytes = traffic.sent_gbps * window->elapsed_ms / 8e-6;
    double received_bytes = traffic.received_gbps * window->elapsed_ms / 8e-6;
    struct strings *words = arena_list(e->out->arena);
    double losses = counters_count_losses(window, words);

    port->watched = xcalloc(1, sizeof *port->watched);
    *port->watched =
        (struct watched){traffic,
                         congestion_shows(interval, PUSHBACK_SENDING, sent_bytes) ||
                             congestion_shows(interval, PUSHBACK_RECEIVING, received_bytes),
                         congestion_shows(interval, PUSHBACK_OWN, received_bytes),
                         describe_rises(interval),
                         losses,
                         counters_are_many_losses(losses, traffic.sent_gbps + traffic.received_gbps,
                                                  window->elapsed_ms)
                             ? strings_join(words, ", ")
                             : NULL};
    counters_judge_errors(e, node, index, window);
}
