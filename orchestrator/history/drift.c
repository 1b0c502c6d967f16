#include "history/drift.h"

#include <math.h>
#include <stdlib.h>

#include "common/number_text.h"
#include "db/query.h"
#include "history/bandwidths.h"
#include "history/changes.h"

enum {
    CHANGES_SHOWN = 6,
    SURE_HISTORY = 3, /* campaigns that give an idea of the noise */
};

struct drifts {
    struct drift {
        const struct campaign_node *node;
        int64_t hca;
        int64_t peer;
        struct finding finding;
    } * items;
    size_t count;
};

/* One bandwidth of one node of the campaign. */
struct subject {
    const struct campaign_node *node;
    const struct bandwidth *bandwidth;
};

static bool bears_on(const struct change *change, const struct bandwidth *bandwidth)
{
    /* A network off the rails may run over any card. */
    return change->kind != CHANGE_NAME &&
           (!change->hca || (bandwidth->label ? label_is_of(bandwidth->label, change->hca)
                                              : change->kind == CHANGE_CARD));
}

/* Adds a line for each thing that changed since it last measured well. */
static int describe_changes(struct db *db, struct subject subject, struct strings *out,
                            struct error *err)
{
    struct changes changes = {0};
    struct campaign_node then = {
        .id = subject.bandwidth->usual.latest, .name = subject.node->name, .reached = true};
    int status = changes_between(db, &then, subject.node, &changes, err);

    for (size_t i = 0; i < changes.count; i++) {
        const struct change *c = &changes.items[i];

        if (bears_on(c, subject.bandwidth))
            strings_addf(out, "changed since then: %s%s%s from %s to %s", c->hca ? c->hca : "",
                         c->hca ? " " : "", c->what, c->before ? c->before : "none",
                         c->after ? c->after : "none");
    }
    changes_free(&changes);
    return status;
}

static void add_evidence(struct finding *finding, const struct bandwidth *bandwidth,
                         const struct strings *changes)
{
    const struct usual_bandwidth *usual = &bandwidth->usual;

    for (size_t i = 0; i < changes->count && i < CHANGES_SHOWN; i++)
        strings_add(&finding->evidence, changes->items[i]);
    strings_addf(&finding->evidence, "it %s %s to %s Gb/s in %s, the last of them campaign %d",
                 bandwidth->sent ? "sent" : "received", figure(usual->least_gbps).text,
                 figure(usual->most_gbps).text, counted(usual->count, "similar campaign").text,
                 usual->campaign);
    if (!changes->count)
        strings_add(&finding->evidence,
                    "its kernel, drivers, firmware, cards and MTUs are as they were");
}

/* `faster` is a partner that did better with another node, `peer` one that fell too; or NULL. */
static void add_drift(struct drifts *out, struct subject subject, const struct strings *changes,
                      const struct campaign_node *faster, const struct campaign_node *peer)
{
    const struct bandwidth *bandwidth = subject.bandwidth;
    struct drift *drift = APPEND(out->items, out->count);
    struct finding *finding = &drift->finding;

    *drift = (struct drift){subject.node, bandwidth->hca, peer ? peer->id : UNKNOWN};
    *finding = (struct finding){SEVERITY_WARNING, FINDING_DRIFT, .hca = xstrdup(bandwidth->label)};
    finding->message = xasprintf(
        "is slower than it used to be: %s fell from %s to %s Gb/s",
        text_equal(bandwidth->test, "stream") ? check_names[bandwidth->check] : bandwidth->test,
        figure(bandwidth->usual.median_gbps).text, figure(bandwidth->gbps).text);
    /* It is back when it is nearer to what it was than to what it fell to. */
    finding->demand = (struct demand){
        bandwidth->check, .gate_gbps = (bandwidth->usual.median_gbps + bandwidth->gbps) / 2};
    for (enum test test = 0; test < TEST_COUNT; test++)
        if (test_check(test) == bandwidth->check && text_equal(test_name(test), bandwidth->test))
            finding->demand.tests = 1u << test;
    add_evidence(finding, bandwidth, changes);
    if (faster)
        strings_addf(&finding->evidence, "its partner %s was faster with others", faster->name);
    if (peer)
        strings_addf(&finding->evidence,
                     "its partner %s fell too; either, or the way between, may be the cause",
                     peer->name);
    finding->advice = xasprintf("%s; railcheck diff %d %d shows all that differs",
                                changes->count ? "check what changed"
                                               : "check the cable, the switch port and other load",
                                bandwidth->usual.campaign, subject.node->campaign);
}

static void drifts_free(struct drifts *drifts)
{
    for (size_t i = 0; i < drifts->count; i++) {
        struct finding *finding = &drifts->items[i].finding;

        free(finding->hca);
        free(finding->message);
        free(finding->advice);
        strings_free(&finding->evidence);
    }
    free(drifts->items);
}

/* The least fall that counts, however steady the history. */
#define LEAST_FALL 0.15
#define LEAST_FALL_UNSURE 0.30

struct search {
    struct db *db;
    struct campaign_nodes *nodes;
    struct bandwidths *bandwidths; /* of each node; empty until it is needed */
    struct screening {
        struct node_ranges ranges;
        bool may_have_fallen;
    } * screenings;
};

static double floor_gbps(const struct bandwidth *bandwidth)
{
    const struct usual_bandwidth *usual = &bandwidth->usual;
    double least = usual->count >= SURE_HISTORY ? LEAST_FALL : LEAST_FALL_UNSURE;

    return usual->count ? usual->median_gbps * (1 - fmax(least, usual->noise)) : 0;
}

static bool has_fallen(const struct bandwidth *bandwidth)
{
    return bandwidth->gbps < floor_gbps(bandwidth);
}

/* A single transfer can be disturbed. A fall that is not steep must show in a second. */
static bool is_confirmed(const struct bandwidth *bandwidth, const struct bandwidths *bandwidths)
{
    for (const struct bandwidth *other = bandwidths->items;
         other < END_OF(bandwidths->items, bandwidths->count); other++)
        if (other != bandwidth && other->hca == bandwidth->hca && has_fallen(other))
            return true;
    return bandwidth->partner_count > 1 ||
           bandwidth->gbps < bandwidth->usual.median_gbps * (1 - LEAST_FALL_UNSURE);
}

/* The other end of one of its transfers. Its `bandwidth` is NULL if that has none. */
static struct subject other_end(const struct search *q, const struct bandwidth *bandwidth,
                                size_t place)
{
    const struct bandwidth_partner *partner = &bandwidth->partners[place];
    const struct campaign_node *node = campaign_nodes_find(q->nodes, partner->node);
    const struct bandwidths *bandwidths = node ? &q->bandwidths[node - q->nodes->items] : NULL;

    for (size_t i = 0; bandwidths && i < bandwidths->count; i++) {
        const struct bandwidth *other = &bandwidths->items[i];

        if (other->hca == partner->hca && other->check == bandwidth->check &&
            other->sent != bandwidth->sent && text_equal(other->test, bandwidth->test) &&
            (!other->address || text_equal(other->address, partner->address)))
            return (struct subject){node, other};
    }
    return (struct subject){0};
}

/* A partner that has just done better with another node, and so did not hold this one back. */
static const struct campaign_node *find_faster_partner(const struct search *q,
                                                       const struct bandwidth *bandwidth)
{
    for (size_t i = 0; i < bandwidth->partner_count; i++) {
        struct subject other = other_end(q, bandwidth, i);

        if (other.bandwidth && other.bandwidth->gbps >= floor_gbps(bandwidth))
            return other.node;
    }
    return NULL;
}

/* A partner that used to be fast enough, and whose own fall is as unexplained. */
static struct subject find_fallen_partner(const struct search *q, const struct bandwidth *bandwidth)
{
    for (size_t i = 0; i < bandwidth->partner_count; i++) {
        struct subject other = other_end(q, bandwidth, i);

        if (other.bandwidth && !other.bandwidth->blamed &&
            other.bandwidth->usual.median_gbps >= floor_gbps(bandwidth) &&
            !find_faster_partner(q, other.bandwidth))
            return other;
    }
    return (struct subject){0};
}

/* Above 0 where there is more reason to suspect this end than its peer, which fell with it. */
static int compare_suspicion(const struct bandwidth *bandwidth, const struct strings *changes,
                             const struct bandwidth *peer, const struct strings *peers_changes)
{
    if (!peer)
        return 1;
    if (bandwidth->usual.drifted != peer->usual.drifted)
        return bandwidth->usual.drifted - peer->usual.drifted;
    return (changes->count > 0) - (peers_changes->count > 0);
}

/* One earlier figure says nothing of the noise, so it then takes a change as well. */
static int judge(const struct search *q, struct subject subject, struct drifts *out,
                 struct error *err)
{
    const struct campaign_node *faster = find_faster_partner(q, subject.bandwidth);
    struct subject peer = faster ? (struct subject){0} : find_fallen_partner(q, subject.bandwidth);
    struct strings own = {0}, others = {0};
    int status = 0, weight;

    if (!faster && !peer.bandwidth)
        return 0;
    if (describe_changes(q->db, subject, &own, err) < 0 ||
        (peer.bandwidth && describe_changes(q->db, peer, &others, err) < 0))
        status = -1;
    weight = compare_suspicion(subject.bandwidth, &own, peer.bandwidth, &others);
    if (status == 0 && weight >= 0 && (own.count || subject.bandwidth->usual.count > 1))
        add_drift(out, subject, &own, faster, weight ? NULL : peer.node);
    strings_free(&own);
    strings_free(&others);
    return status;
}

static bool has_drift(const struct drifts *drifts, struct subject subject)
{
    for (size_t i = drifts->count; i > 0 && drifts->items[i - 1].node == subject.node; i--)
        if (drifts->items[i - 1].hca == subject.bandwidth->hca)
            return true;
    return false;
}

static int compare_falls(const void *x, const void *y)
{
    const struct bandwidth *a = x, *b = y;
    double order = a->gbps * b->usual.median_gbps - b->gbps * a->usual.median_gbps;

    if (!a->usual.count || !b->usual.count)
        return !a->usual.count - !b->usual.count;
    return (order > 0) - (order < 0);
}

/* One finding for each card, on its steepest fall. */
static int judge_node(const struct search *q, size_t place, struct drifts *out, struct error *err)
{
    for (size_t i = 0; i < q->bandwidths[place].count; i++) {
        struct subject subject = {&q->nodes->items[place], &q->bandwidths[place].items[i]};

        if (has_fallen(subject.bandwidth) && !subject.bandwidth->blamed &&
            !has_drift(out, subject) && is_confirmed(subject.bandwidth, &q->bandwidths[place]) &&
            judge(q, subject, out, err) < 0)
            return -1;
    }
    return 0;
}

/* Most nodes are about as fast as they ever were, and nothing more is read or kept of them. */
static int screen_node(const struct search *q, size_t place, struct error *err)
{
    struct campaign_node *node = &q->nodes->items[place];
    struct screening *screening = &q->screenings[place];
    struct bandwidths now;
    int status = bandwidths_read(q->db, node, BANDWIDTHS_PASSED, &now, err);

    screening->ranges = bandwidths_ranges(&now);
    if (status == 0 && now.count && !node->partner)
        status = campaign_node_may_have_fallen(q->db, node, HISTORY_CAMPAIGNS, &screening->ranges,
                                               1 - LEAST_FALL, &screening->may_have_fallen, err);
    bandwidths_free(&now);
    return status;
}

static int read_node(const struct search *q, size_t place, struct error *err)
{
    struct campaign_node *node = &q->nodes->items[place];
    struct bandwidths *bandwidths = &q->bandwidths[place];

    if (bandwidths->count)
        return 0;
    if (bandwidths_read(q->db, node, BANDWIDTHS_PASSED, bandwidths, err) < 0 ||
        (bandwidths->count &&
         bandwidths_read_usual(q->db, node, node->campaign, bandwidths, err) < 0))
        return -1;
    array_sort(bandwidths->items, bandwidths->count, sizeof *bandwidths->items, compare_falls);
    return 0;
}

/* Reads the nodes at the other ends of a bandwidth, and so on for `depth` steps. */
static int read_partners(const struct search *q, const struct bandwidth *bandwidth, int depth,
                         struct error *err)
{
    for (size_t i = 0; depth && i < bandwidth->partner_count; i++) {
        const struct campaign_node *node =
            campaign_nodes_find(q->nodes, bandwidth->partners[i].node);
        const struct bandwidth *other;

        if (node && read_node(q, (size_t)(node - q->nodes->items), err) < 0)
            return -1;
        other = other_end(q, bandwidth, i).bandwidth;
        if (other && read_partners(q, other, depth - 1, err) < 0)
            return -1;
    }
    return 0;
}

/* A fall is judged by its partners, and theirs by their own. */
static int read_and_judge(const struct search *q, size_t place, struct drifts *out,
                          struct error *err)
{
    const struct bandwidths *bandwidths = &q->bandwidths[place];

    if (read_node(q, place, err) < 0)
        return -1;
    for (size_t i = 0; i < bandwidths->count; i++)
        if (has_fallen(&bandwidths->items[i]) &&
            read_partners(q, &bandwidths->items[i], 2, err) < 0)
            return -1;
    return judge_node(q, place, out, err);
}

static int store(const struct search *q, const struct drifts *drifts, struct error *err)
{
    int status = 0;

    if (amend_begin(q->db, err) < 0)
        return -1;
    for (size_t i = 0; status == 0 && i < q->nodes->count; i++)
        status =
            campaign_node_store_peaks(q->db, &q->nodes->items[i], &q->screenings[i].ranges, err);
    for (const struct drift *d = drifts->items; !status && d < END_OF(drifts->items, drifts->count);
         d++)
        status = amend_drift(q->db, d->node, d->hca, d->peer, &d->finding, err);
    return amend_end(q->db, status, err);
}

/* History is read before the writing begins, which keeps other campaigns waiting. */
int drift_review(struct db *db, int campaign, struct error *err)
{
    struct drifts drifts = {0};
    struct campaign_nodes nodes;
    int status = campaign_nodes_read(db, campaign, &nodes, err);
    struct search q = {db, &nodes, xcalloc(nodes.count, sizeof *q.bandwidths),
                       xcalloc(nodes.count, sizeof *q.screenings)};

    if (status == 0)
        status = query_begin(db, err);
    for (size_t i = 0; status == 0 && i < nodes.count; i++) {
        status = screen_node(&q, i, err);
        if (status == 0 && q.screenings[i].may_have_fallen)
            status = read_and_judge(&q, i, &drifts, err);
    }
    status = query_end(db, status, err);
    if (status == 0)
        status = store(&q, &drifts, err);
    for (size_t i = 0; i < nodes.count; i++) {
        bandwidths_free(&q.bandwidths[i]);
        free(q.screenings[i].ranges.items);
    }
    free(q.bandwidths);
    free(q.screenings);
    drifts_free(&drifts);
    schema_free(&campaign_nodes_schema, &nodes);
    return status;
}
