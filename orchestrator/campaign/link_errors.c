#include <inttypes.h>
#include <stdlib.h>

#include "campaign/live.h"
#include "campaign/output.h"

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

static void report_link(struct campaign *c, size_t node, struct hca *hca, const struct rises *rises)
{
    bool dropped = rises->dropped;
    struct finding *finding;

    free(hca->errors);
    hca->errors = strings_join(&rises->link, ", ");
    hca->link_dropped = dropped;
    hca->condemned |= dropped;
    if (dropped && c->settings->rails > 0) { /* so that a spare takes its place */
        hca->use = USE_BROKEN;
        hca->reason = "it lost its link";
    }
    finding = finding_make(
        c->arena, FINDING_ERRORS, dropped ? node_severity(c, node) : SEVERITY_WARNING, node,
        hca->label, dropped ? "lost its link during the campaign" : "counts errors on its link");
    finding->cause = CAUSE_CABLE;
    finding->demand.check = CHECK_RDMA; /* Errors show only under traffic. */
    finding->demand.soak = c->settings->soak_ms;
    strings_add(&finding->evidence, hca->errors);
    finding_advise(finding, "clean or replace its cable and transceivers");
    finding_file(c, finding);
}

static void report_pcie(struct campaign *c, size_t node, struct hca *hca, const struct rises *rises)
{
    struct finding *finding = finding_make(c->arena, FINDING_ERRORS, SEVERITY_WARNING, node,
                                           hca->label, "counts errors on its PCIe link");

    finding->cause = CAUSE_PCIE;
    finding->demand.check = CHECK_RDMA;
    hca->pcie_errors = true;
    strings_add(&finding->evidence, arena_join(c->arena, &rises->pcie));
    finding_advise(finding, "see the AER lines of dmesg, and reseat the card and its riser");
    finding_file(c, finding);
}

void link_errors_judge(struct campaign *c, size_t node, struct hca *hca,
                       const struct port_window *window)
{
    struct rises rises = {0};

    if (!hca->error_counts) {
        hca->error_counts = xcalloc(COUNT_OF(link_counters), sizeof *hca->error_counts);
        for (size_t i = 0; i < COUNT_OF(link_counters); i++)
            hca->error_counts[i] = UNKNOWN;
    }
    for (size_t i = 0; i < COUNT_OF(link_counters); i++)
        read_counter(&link_counters[i], window, &hca->error_counts[i], &rises);
    if (rises.link.count && !hca->link_dropped && (!hca->errors || rises.dropped))
        report_link(c, node, hca, &rises);
    if (rises.pcie.count && !hca->pcie_errors)
        report_pcie(c, node, hca, &rises);
    strings_free(&rises.link);
    strings_free(&rises.pcie);
}
