#include "campaign/findings/statuses.h"

#include <math.h>
#include <stdlib.h>

#include "campaign/evidence/host_limits.h"
#include "campaign/evidence/lanes.h"
#include "campaign/fleet/ceilings.h"
#include "campaign/plan/needs.h"
#include "campaign/plan/watch.h"

#define NOT_LOADED "--passive sends no traffic"
#define NOT_JUDGED "it served as a partner, and was not judged"

/* How many nodes have a rail. */
struct holders {
    size_t tested;
    size_t withheld; /* under a standing exclusion */
};

static struct holders holders_of(const struct findings *f, size_t rail)
{
    struct holders holders = {0};

    /* Only whether there is more than one is asked. */
    for (size_t n = 0; n < f->e->node_count && holders.tested < 2; n++) {
        const struct fleet_port *port = fleet_port_on(f->e->nodes[n].of, rail);
        enum port_use use = port ? preflight_port(f->e->preflight, n, port)->use : USE_UNUSED;

        holders.tested += use != USE_UNUSED && use != USE_EXCLUDED;
        holders.withheld += port && port->choice == CHOICE_WITHHELD;
    }
    return holders;
}

static const struct end *rdma_end_of(const struct evidence *e, size_t node, size_t port)
{
    for (size_t i = 0; i < e->nodes[node].end_count; i++)
        if (e->nodes[node].ends[i].port == port && end_is_rdma(e, &e->nodes[node].ends[i]))
            return &e->nodes[node].ends[i];
    return NULL;
}

/* Why a rail of the node is not measured, or NULL where no partner could be found for it. */
static const char *why_unmeasured(const struct findings *f, const struct node_state *node)
{
    if (node->presence != NODE_PRESENT)
        return "its node was lost";
    if (node->left_alone)
        return "its node is in use";
    if (node->broken_pairs)
        return "its pairs could not be finished";
    return f->progress == PROGRESS_FINISHED ? NULL : "the campaign did not get to it";
}

static bool lacks_soak(const struct findings *f, const struct end *end)
{
    return f->settings->soak_ms && end_is_rdma(f->e, end) && end_is_clear(end) && !end->soaked &&
           !node_is_spare(f->e, end->node);
}

/* A port's status, and whether it is untested for want of a partner. */
struct rating {
    struct status_record record;
    bool no_partner;
};

static void rate_ready_port(const struct findings *f, struct rating *rating)
{
    struct status_record *out = &rating->record;
    const struct end *end = rdma_end_of(f->e, out->node, out->hca);
    const char *watched = f->nodes[out->node].ports[out->hca].watched;

    if (f->settings->passive) {
        out->reason = watched ? watched : NOT_LOADED;
    } else if (!settings_want(f->settings, CHECK_RDMA)) {
        out->reason = "--checks leaves out rdma";
    } else if (end && lacks_soak(f, end)) {
        out->reason = "it did not get through a whole soak";
    } else if (end && (end_is_clear(end) || end->verdict.standing == STANDING_SUSPECT)) {
        out->hca_status = end_is_clear(end) ? HCA_GOOD : HCA_SUSPECT;
    } else if (end && end->verdict.standing == STANDING_FABRIC) {
        out->reason = "its rail fails in the fabric";
    } else if (end && !needs_measuring(f->e, end)) {
        out->hca_status = HCA_UNUSED;
        out->reason =
            node_is_spare(f->e, end->node) ? "not needed in this rerun" : "not needed for --rails";
    } else {
        bool alone = end && holders_of(f, end_port(f->e, end)->rail).tested == 1;

        out->reason =
            alone ? "no other node has this rail" : why_unmeasured(f, &f->e->nodes[out->node]);
        rating->no_partner = alone || !out->reason;
        out->reason = out->reason ? out->reason : "no working partner had this rail";
    }
}

static struct rating rate_port(const struct findings *f, size_t node, size_t index)
{
    const struct hca_state *port = &f->e->nodes[node].ports[index];
    enum hca_status accused = f->nodes[node].ports[index].accused;
    struct rating rating = {{node, index,
                             .rail = !f->e->preflight || port->of->rail == NONE
                                         ? NULL
                                         : f->e->fleet->rails[port->of->rail].name}};

    if (node_is_partner(f->e, node)) {
        rating.record.hca_status = HCA_UNUSED;
        rating.record.reason = NOT_JUDGED;
    } else if (port->broken || accused) {
        rating.record.hca_status = port->broken ? HCA_BAD : accused;
    } else if (port->use == USE_READY) {
        rate_ready_port(f, &rating);
    } else {
        rating.record.hca_status = port->use == USE_EXCLUDED ? HCA_EXCLUDED
                                   : port->use == USE_UNUSED ? HCA_UNUSED
                                                             : HCA_UNTESTED;
        rating.record.reason = port->reason;
    }
    return rating;
}

/* Its only counterparts are under standing exclusions, which so leave it out as well. */
static bool is_left_alone_by_exclusion(const struct findings *f, const struct hca_state *port)
{
    struct holders holders = port->use == USE_READY && port->of->rail != NONE && f->e->preflight
                                 ? holders_of(f, port->of->rail)
                                 : (struct holders){0};

    return holders.tested == 1 && holders.withheld && f->settings->rails <= 0 &&
           !f->settings->hcas.count;
}

/* Why the node's rails do not allow calling it good, or NULL. */
static const char *rdma_gap(const struct findings *f, size_t place)
{
    const struct node_state *node = &f->e->nodes[place];
    const char *gap = NULL;
    bool proven = false;

    if (!settings_want(f->settings, CHECK_RDMA)) {
        for (size_t i = 0; i < node->of->port_count; i++)
            proven |= node->ports[i].use == USE_READY;
        return proven || !settings_want(f->settings, CHECK_LINKS) ? NULL : "no usable RDMA device";
    }
    if (needs_are_met(f->e, place))
        return NULL;
    for (size_t i = 0; i < node->of->port_count; i++) {
        struct rating rating = rate_port(f, place, i);

        proven |= hca_was_judged(rating.record.hca_status);
        if (rating.record.hca_status == HCA_UNTESTED && !gap &&
            !is_left_alone_by_exclusion(f, &node->ports[i]))
            gap = rating.no_partner ? "no working partner for some of its rails"
                                    : rating.record.reason;
    }
    if (!gap && f->settings->rails > 0 && proven && !node_is_spare(f->e, place))
        return "fewer rails passed than --rails asks for";
    return gap || proven || node_is_spare(f->e, place) ? gap : "no usable RDMA device";
}

static const char *other_gap(const struct findings *f, size_t place)
{
    const struct evidence *e = f->e;
    const struct node_state *node = &e->nodes[place];
    unsigned passed = 0;

    for (const struct end *end = node->ends; end < END_OF(node->ends, node->end_count); end++) {
        passed |= (unsigned)(end->verdict.passed || end_is_clear(end)) << end_lane(e, end)->check;
        if (end_is_rdma(e, end) || end->waived || !needs_measuring(e, end) || end_is_clear(end) ||
            end->verdict.standing == STANDING_MOOT)
            continue;
        return end->verdict.standing == STANDING_FABRIC ? "a network of its fails in the fabric"
                                                        : "a check over IP could not be made";
    }
    if (!passed && settings_want_any(f->settings, checks_of_pairs()))
        return "nothing was measured with a partner";
    if (settings_named_checks(f->settings) & checks_of_pairs() & ~passed &&
        !node_is_spare(e, place))
        return "a check that --checks names could not be made";
    return NULL;
}

static const char *watch_gap(const struct node_state *node)
{
    bool any = false;

    for (size_t i = 0; i < node->of->port_count; i++) {
        if (watch_covers(&node->ports[i]) && !node->ports[i].watched)
            return "its counters could not be read";
        any |= node->ports[i].watched != NULL;
    }
    return any ? NULL : "no usable RDMA device";
}

/* Why something that was asked of the node is not known, or NULL. */
static const char *gap_of(const struct findings *f, size_t place)
{
    const struct node_state *node = &f->e->nodes[place];
    const char *gap = node->left_alone ? "it is in use" : f->nodes[place].reason;

    if (!gap && node->presence != NODE_PRESENT)
        gap = "it was not reached";
    if (!gap && f->settings->passive)
        gap = watch_gap(node);
    for (size_t i = 0; !gap && f->progress != PROGRESS_RUNNING && i < node->end_count; i++)
        if (lacks_soak(f, &node->ends[i]))
            gap = "some of its rails did not get through a whole soak";
    gap = gap ? gap : rdma_gap(f, place);
    return gap ? gap : other_gap(f, place);
}

static bool has_suspect(const struct node_state *node)
{
    for (size_t i = 0; i < node->end_count; i++)
        if (node->ends[i].verdict.standing == STANDING_SUSPECT)
            return true;
    return false;
}

static struct status_record rate_node(const struct findings *f, size_t place)
{
    const struct node_marks *node = &f->nodes[place];
    struct status_record out = {place, NONE,
                                node->condemned > node->accused ? node->condemned : node->accused};

    if (node->unjudged_fault)
        return (struct status_record){
            place, NONE, NODE_UNTESTED,
            .reason = "it showed a fault while it served as a partner; see the notes",
            .unjudged_fault = true};
    if (node_is_partner(f->e, place))
        return (struct status_record){place, NONE, NODE_UNTESTED, .reason = NOT_JUDGED};
    out.unreadable = f->e->preflight && f->e->preflight->nodes[place].unreadable;
    if (out.node_status == NODE_GOOD && has_suspect(&f->e->nodes[place]))
        out.node_status = NODE_SUSPECT;
    if (out.node_status != NODE_GOOD)
        return out;
    out.reason = gap_of(f, place);
    if (!out.reason && f->settings->passive)
        out.reason = NOT_LOADED;
    out.node_status = out.reason ? NODE_UNTESTED : NODE_GOOD;
    return out;
}

static void show(const struct findings *f, struct status_record *shown, struct status_record now)
{
    if (now.node_status != shown->node_status || now.hca_status != shown->hca_status ||
        now.reason != shown->reason || now.rail != shown->rail ||
        now.unreadable != shown->unreadable)
        output_record(f->out, (struct record){RECORD_STATUS, .status = now});
    *shown = now;
}

void statuses_update_node(struct findings *f, size_t place)
{
    struct node_marks *node = &f->nodes[place];

    for (size_t i = 0; i < f->e->nodes[place].of->port_count; i++)
        show(f, &node->ports[i].shown, rate_port(f, place, i).record);
    show(f, &node->shown, rate_node(f, place));
}

void statuses_update(struct findings *f)
{
    for (size_t n = 0; n < f->e->node_count; n++)
        statuses_update_node(f, n);
}

/* One note for each reason for which HCAs of reachable nodes were left out. */
static void note_left_out(const struct findings *f)
{
    const struct evidence *e = f->e;
    struct left_out {
        const char *reason;
        struct strings *nodes;
        struct strings *hcas;
    } *all = NULL;
    size_t count = 0;

    for (size_t n = 0; n < e->node_count && settings_want(f->settings, CHECK_RDMA); n++) {
        for (size_t i = 0; e->nodes[n].presence == NODE_PRESENT && !node_is_spare(e, n) &&
                           i < e->nodes[n].of->port_count;
             i++) {
            const struct hca_state *port = &e->nodes[n].ports[i];
            const struct status_record *shown = &f->nodes[n].ports[i].shown;
            size_t at = 0;

            if (hca_was_judged(shown->hca_status) || port->use == USE_BROKEN ||
                port->of->card->management || port->of->facts->unused)
                continue;
            while (at < count && !text_equal(all[at].reason, shown->reason))
                at++;
            if (at == count)
                *APPEND(all, count) =
                    (struct left_out){shown->reason, arena_list(f->arena), arena_list(f->arena)};
            strings_add(all[at].nodes, node_id(e, n));
            if (!strings_contain(all[at].hcas, port->of->label))
                strings_add(all[at].hcas, port->of->label);
        }
    }
    for (size_t i = 0; i < count; i++)
        output_note(f->out, "not tested: %s of %s (%s)", arena_fold(f->arena, all[i].hcas),
                    arena_fold(f->arena, all[i].nodes), all[i].reason);
    free(all);
}

void statuses_conclude(struct findings *f)
{
    const struct evidence *e = f->e;

    for (size_t n = 0; n < e->node_count; n++)
        if (!node_is_partner(e, n) && !e->nodes[n].of->withheld &&
            (!node_is_spare(e, n) || f->plan->nodes[n].last_round))
            f->incomplete |=
                gap_of(f, n) || (has_suspect(&e->nodes[n]) && f->nodes[n].accused != NODE_SUSPECT);
    note_left_out(f);
}

void statuses_record_ceilings(struct findings *f, bool held)
{
    for (size_t n = 0; n < f->e->node_count; n++) {
        const struct node_state *node = &f->e->nodes[n];
        struct rail_set load = lanes_full_load(node);

        for (size_t i = 0; i < node->of->port_count; i++) {
            const struct fleet_port *port = &node->of->ports[i];
            const struct end *end = held ? rdma_end_of(f->e, n, i) : NULL;
            double gbps;
            char *limit;

            if (port->rail == NONE || !port_is_active(port->facts) ||
                (held && !(end && end->held_gbps < end->ceiling_gbps)))
                continue;
            gbps = end ? end->held_gbps : ceiling_gbps(node->of, port, load);
            limit = end ? xasprintf("%s, as an experiment shows",
                                    host_limit_name(&f->e->limits[node->of->kind]))
                        : ceiling_describe(node->of, port, load);
            if (limit)
                *APPEND(f->arena->texts.items, f->arena->texts.count) = limit;
            output_record(f->out,
                          (struct record){RECORD_CEILING,
                                          .ceiling = {n, i, gbps, limit,
                                                      ceiling_floor_gbps(f->settings, gbps)}});
        }
    }
}
