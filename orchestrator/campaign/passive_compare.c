/*
 * A job loads the like rails of a node evenly, so a port that carries much less than those stands
 * out. That is a lead and no verdict: its peer, the path or the job itself may be the cause.
 */
#include <math.h>
#include <stdlib.h>

#include "campaign/output.h"
#include "campaign/passive.h"
#include "common/number_text.h"

#define LOW_SHARE 0.5              /* of what its like peers carry */
#define WORKING_SHARE_OF_RATE 1e-3 /* below which a port is idle */

struct figures {
    double *gbps;
    size_t count;
};

/* What the ports of one rail come to, on the nodes that are at work. */
struct rail_sum {
    struct figures carried;
    size_t compared;
    size_t low;
    size_t idle;
};

static int compare_gbps(const void *x, const void *y)
{
    const double *a = x, *b = y;

    return (*a > *b) - (*a < *b);
}

/* The upper one, so that of two ports the weaker is held against the stronger. It sorts them. */
static double median_of(struct figures *figures)
{
    array_sort(figures->gbps, figures->count, sizeof *figures->gbps, compare_gbps);
    return figures->count ? figures->gbps[figures->count / 2] : NAN;
}

static double carried_gbps(const struct watched_port *port)
{
    return fmax(port->traffic.sent_gbps, port->traffic.received_gbps);
}

static bool is_work(const struct watched_port *port, double gbps)
{
    return gbps > 0 && !(gbps < port->hca->port->gbps * WORKING_SHARE_OF_RATE);
}

/* The median of its node's like ports, or for a port that has none, of its rail. */
static double peers_gbps(const struct watched_node *node, const struct watched_port *port,
                         double rail_gbps)
{
    double all[WATCH_PORTS_MAX];
    struct figures like = {all, 0};

    for (size_t i = 0; i < node->job.lane_count; i++)
        if (node->ports[i].counted &&
            !islessgreater(node->ports[i].hca->port->gbps, port->hca->port->gbps))
            all[like.count++] = carried_gbps(&node->ports[i]);
    if (like.count > 1)
        return median_of(&like);
    return is_work(port, carried_gbps(port)) ? rail_gbps : NAN;
}

static bool is_low(const struct watched_port *port, double peers)
{
    return is_work(port, peers) && carried_gbps(port) < peers * LOW_SHARE;
}

static const struct watched_port *port_on(const struct watched_node *node, size_t rail)
{
    for (size_t i = 0; i < node->job.lane_count; i++)
        if (node->ports[i].counted && node->ports[i].hca->rail == rail)
            return &node->ports[i];
    return NULL;
}

static void report_low(struct campaign *c, size_t node, const struct watched_port *port,
                       double peers, size_t nodes)
{
    struct finding *finding = finding_make(
        c->arena, FINDING_SLOW, SEVERITY_WARNING, nodes ? NONE : node,
        nodes ? c->fleet->rails[port->hca->rail].name : port->hca->label,
        "carries much less than its like rails under the job%s",
        nodes ? arena_text(c->arena, ", on all %zu nodes that are at work", nodes) : "");

    strings_addf(&finding->evidence, "%s Gb/s on %s, where like ports carry %s",
                 figure(carried_gbps(port)).text, node_id(c, node), figure(peers).text);
    finding->demand.check = CHECK_RDMA;
    if (port->rises)
        strings_add(&finding->evidence, port->rises);
    finding_advise(finding, "its peer, the path or the job's settings may be the cause; a campaign "
                            "on the idle nodes tells which");
    finding_file(c, finding);
}

/* Counts the ports of a rail into `sum`, and with `report` files those that are low. */
static void visit_rail(struct campaign *c, size_t rail, struct rail_sum *sum, bool report)
{
    size_t whole = sum->low == sum->compared && sum->low > 1 ? sum->low : 0;
    double rail_gbps = median_of(&sum->carried);

    for (size_t n = 0; n < c->node_count; n++) {
        const struct watched_port *port = port_on(&c->watched[n], rail);
        double peers = port ? peers_gbps(&c->watched[n], port, rail_gbps) : NAN;

        if (!port || !is_work(port, peers))
            continue;
        if (!report) {
            sum->compared++;
            sum->low += is_low(port, peers);
            sum->idle += !is_work(port, carried_gbps(port));
        } else if (is_low(port, peers)) {
            report_low(c, n, port, peers, whole);
            if (whole)
                return;
        }
    }
}

static void compare_rail(struct campaign *c, size_t rail)
{
    struct rail_sum sum = {0};
    size_t least = NONE;

    for (size_t n = 0; n < c->node_count; n++) {
        const struct watched_port *port = port_on(&c->watched[n], rail);

        if (!port || !is_work(port, carried_gbps(port)))
            continue;
        *APPEND(sum.carried.gbps, sum.carried.count) = carried_gbps(port);
        if (least == NONE || carried_gbps(port) < carried_gbps(port_on(&c->watched[least], rail)))
            least = n;
    }
    visit_rail(c, rail, &sum, false);
    if (least != NONE)
        output_note(
            c, "%s is at work on %s: median %s Gb/s, least %s on %s", c->fleet->rails[rail].name,
            counted(sum.carried.count, "node").text, figure(median_of(&sum.carried)).text,
            figure(carried_gbps(port_on(&c->watched[least], rail))).text, node_id(c, least));
    if (sum.idle && sum.idle == sum.compared)
        output_note(c, "the job leaves %s idle on every node", c->fleet->rails[rail].name);
    else if (sum.low)
        visit_rail(c, rail, &sum, true);
    free(sum.carried.gbps);
}

/* One note for the ports that were held back, or else for those that paused the fabric. */
static void note_pushback(struct campaign *c, bool own, const char *words)
{
    struct strings *nodes = arena_list(c->arena), *hcas = arena_list(c->arena);

    for (size_t n = 0; n < c->node_count; n++) {
        for (size_t i = 0; i < c->watched[n].job.lane_count; i++) {
            const struct watched_port *port = &c->watched[n].ports[i];

            if (!(own ? port->pauses : port->held_back))
                continue;
            strings_add(nodes, node_id(c, n));
            if (!strings_contain(hcas, port->hca->label))
                strings_add(hcas, port->hca->label);
        }
    }
    if (nodes->count)
        output_note(c, "%s %s: among %s of %s", counted(nodes->count, "port").text, words,
                    arena_fold(c->arena, hcas), arena_fold(c->arena, nodes));
}

static void note_traffic(struct campaign *c)
{
    struct figures all = {0};
    double median;
    int window_ms = 0;

    for (size_t n = 0; n < c->node_count; n++) {
        for (size_t i = 0; i < c->watched[n].job.lane_count; i++) {
            if (c->watched[n].ports[i].counted)
                *APPEND(all.gbps, all.count) = carried_gbps(&c->watched[n].ports[i]);
            window_ms = c->watched[n].job.watch_ms;
        }
    }
    median = median_of(&all);
    if (all.count)
        output_note(c, "%s carried %s to %s Gb/s, median %s, over %s s",
                    counted(all.count, "port").text, figure(all.gbps[0]).text,
                    figure(all.gbps[all.count - 1]).text, figure(median).text,
                    figure(window_ms / 1000.0).text);
    free(all.gbps);
}

void passive_compare(struct campaign *c)
{
    note_traffic(c);
    note_pushback(c, false, "met congestion in the fabric");
    note_pushback(c, true, "could not keep up, and paused the fabric");
    for (size_t rail = 0; rail < c->fleet->rail_count; rail++)
        compare_rail(c, rail);
}
