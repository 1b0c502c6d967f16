#include "campaign/findings/passive.h"

#include <math.h>
#include <stdlib.h>

#include "campaign/plan/watch.h"
#include "common/number_text.h"
#include "common/statistics.h"

#define LOW_SHARE 0.5              /* of what similar ports carry */
#define WORKING_SHARE_OF_RATE 1e-3 /* below which a port is idle */

enum {
    LOSSY_NAMED_MAX = 8 /* on one rail, which each get a finding */
};

/* The ports of one rail, on the nodes that are at work. */
struct rail_sum {
    double median_gbps;
    size_t compared;
    size_t low;
    size_t idle;
};

static double carried_gbps(const struct hca_state *port)
{
    return fmax(port->watched->traffic.sent_gbps, port->watched->traffic.received_gbps);
}

static bool is_work(const struct hca_state *port, double gbps)
{
    return gbps > 0 && !(gbps < port->of->facts->gbps * WORKING_SHARE_OF_RATE);
}

/* The median of its node's similar ports, or for a port that has none, of its rail. */
static double peers_gbps(const struct node_state *node, const struct hca_state *port,
                         double rail_gbps)
{
    double all[WATCH_PORTS_MAX];
    size_t count = 0;

    for (size_t i = 0; i < node->of->port_count; i++)
        if (node->ports[i].watched &&
            !islessgreater(node->ports[i].of->facts->gbps, port->of->facts->gbps))
            all[count++] = carried_gbps(&node->ports[i]);
    if (count > 1)
        return statistics_upper_median(all, count);
    return is_work(port, carried_gbps(port)) ? rail_gbps : NAN;
}

static const struct hca_state *port_on(const struct node_state *node, size_t rail)
{
    for (size_t i = 0; i < node->of->port_count; i++)
        if (node->ports[i].watched && node->ports[i].of->rail == rail)
            return &node->ports[i];
    return NULL;
}

/* With a count of `nodes`, it speaks for the rail on all of them. */
static void report_low(struct findings *f, size_t node, const struct hca_state *port, double peers,
                       size_t nodes)
{
    struct finding *finding = finding_make(
        f->arena, FINDING_SLOW, SEVERITY_WARNING, nodes ? NONE : node,
        nodes ? f->e->fleet->rails[port->of->rail].name : port->of->label,
        "carries much less than similar rails under the job%s",
        nodes ? arena_text(f->arena, ", on all %zu nodes that are at work", nodes) : "");

    strings_addf(&finding->evidence, "%s Gb/s on %s, where similar ports carry %s",
                 figure(carried_gbps(port)).text, node_id(f->e, node), figure(peers).text);
    finding->demand.check = CHECK_RDMA;
    if (port->watched->rises)
        strings_add(&finding->evidence, port->watched->rises);
    finding_advise(finding, "its peer, the path or the job's settings may be the cause; a campaign "
                            "on the idle nodes tells which");
    filing_add(f, finding);
}

/* Counts the ports of a rail into `sum`, and with `report` files those that are low. */
static void visit_rail(struct findings *f, size_t rail, struct rail_sum *sum, bool report)
{
    size_t whole = sum->low == sum->compared && sum->low > 1 ? sum->low : 0;

    for (size_t n = 0; n < f->e->node_count; n++) {
        const struct hca_state *port = port_on(&f->e->nodes[n], rail);
        double peers = port ? peers_gbps(&f->e->nodes[n], port, sum->median_gbps) : NAN;
        bool low;

        if (!port || !is_work(port, peers))
            continue;
        low = carried_gbps(port) < peers * LOW_SHARE;
        if (!report) {
            sum->compared++;
            sum->low += low;
            sum->idle += !is_work(port, carried_gbps(port));
        } else if (low) {
            report_low(f, n, port, peers, whole);
            if (whole)
                return;
        }
    }
}

static void compare_rail(struct findings *f, size_t rail)
{
    const struct evidence *e = f->e;
    double *carried = xcalloc(e->node_count, sizeof *carried), least_gbps = INFINITY;
    size_t count = 0, least = NONE;
    struct rail_sum sum;

    for (size_t n = 0; n < e->node_count; n++) {
        const struct hca_state *port = port_on(&e->nodes[n], rail);

        if (!port || !is_work(port, carried_gbps(port)))
            continue;
        carried[count++] = carried_gbps(port);
        least = carried_gbps(port) < least_gbps ? n : least;
        least_gbps = fmin(least_gbps, carried_gbps(port));
    }
    sum = (struct rail_sum){statistics_upper_median(carried, count)};
    visit_rail(f, rail, &sum, false);
    if (count)
        output_note(f->out, "%s is at work on %s: median %s Gb/s, least %s on %s",
                    e->fleet->rails[rail].name, counted(count, "node").text,
                    figure(sum.median_gbps).text, figure(least_gbps).text, node_id(e, least));
    if (sum.idle && sum.idle == sum.compared)
        output_note(f->out, "the job leaves %s idle on every node", e->fleet->rails[rail].name);
    else if (sum.low)
        visit_rail(f, rail, &sum, true);
    free(carried);
}

/* The counters rise at both ends of a connection, so the ports of one rail are named together. */
static void report_losses(struct findings *f, size_t rail)
{
    const struct evidence *e = f->e;
    struct strings *nodes = arena_list(f->arena);
    const struct hca_state *worst = NULL;
    struct finding *finding;
    size_t place = NONE;

    for (size_t n = 0; n < e->node_count; n++) {
        const struct hca_state *port = port_on(&e->nodes[n], rail);

        if (!port || !port->watched->losses)
            continue;
        strings_add(nodes, node_id(e, n));
        if (!worst || port->watched->lost_packets > worst->watched->lost_packets) {
            worst = port;
            place = n;
        }
    }
    if (!worst)
        return;
    finding =
        nodes->count > LOSSY_NAMED_MAX && nodes->count * 2 > e->node_count
            ? finding_make(f->arena, FINDING_FABRIC, SEVERITY_WARNING, NONE,
                           e->fleet->rails[rail].name, "loses packets under the job, on most nodes")
            : finding_make(f->arena, FINDING_ERRORS, SEVERITY_WARNING, place, worst->of->label,
                           "loses packets under the job, or its peers do");
    strings_addf(&finding->evidence, "on %s, %s", node_id(e, place), worst->watched->losses);
    if (nodes->count > 1)
        strings_addf(&finding->evidence,
                     "that is the most of %s, on which this rail's counters rose",
                     arena_fold(f->arena, nodes));
    finding->cause = CAUSE_LOSS;
    finding->demand.check = CHECK_RDMA;
    finding_advise(finding, "a campaign on the idle nodes tells which card it is");
    filing_add(f, finding);
}

/* One note for the ports that were held back, or else for those that paused the fabric. */
static void note_pushback(const struct findings *f, bool own, const char *words)
{
    struct strings *nodes = arena_list(f->arena), *hcas = arena_list(f->arena);

    for (size_t n = 0; n < f->e->node_count; n++) {
        for (size_t i = 0; i < f->e->nodes[n].of->port_count; i++) {
            const struct hca_state *port = &f->e->nodes[n].ports[i];

            if (!port->watched || !(own ? port->watched->pauses : port->watched->held_back))
                continue;
            strings_add(nodes, node_id(f->e, n));
            if (!strings_contain(hcas, port->of->label))
                strings_add(hcas, port->of->label);
        }
    }
    if (nodes->count)
        output_note(f->out, "%s %s: among %s of %s", counted(nodes->count, "port").text, words,
                    arena_fold(f->arena, hcas), arena_fold(f->arena, nodes));
}

static void note_traffic(const struct findings *f)
{
    double *all = NULL;
    size_t count = 0;

    for (size_t n = 0; n < f->e->node_count; n++) {
        for (size_t i = 0; i < f->e->nodes[n].of->port_count; i++) {
            const struct hca_state *port = &f->e->nodes[n].ports[i];
            const struct watched *watched = port->watched;

            if (!watched)
                continue;
            *APPEND(all, count) = carried_gbps(port);
            f->nodes[n].ports[i].watched =
                xasprintf("only watched: it sent %s Gb/s and received %s%s%s",
                          figure(watched->traffic.sent_gbps).text,
                          figure(watched->traffic.received_gbps).text, watched->rises ? "; " : "",
                          watched->rises ? watched->rises : "");
        }
    }
    if (count) {
        double least = statistics_rank(all, count, 0),
               most = statistics_rank(all, count, count - 1);

        output_note(f->out, "%s carried %s to %s Gb/s, median %s, over %s s",
                    counted(count, "port").text, figure(least).text, figure(most).text,
                    figure(statistics_upper_median(all, count)).text,
                    figure(watch_window_ms(f->settings) / 1000.0).text);
    }
    free(all);
}

void passive_draw(struct findings *f)
{
    note_traffic(f);
    note_pushback(f, false, "met congestion in the fabric");
    note_pushback(f, true, "could not keep up, and paused the fabric");
    for (size_t rail = 0; rail < f->e->fleet->rail_count; rail++) {
        compare_rail(f, rail);
        report_losses(f, rail);
    }
}
