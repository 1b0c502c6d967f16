/* What each node and HCA is, given the findings. Whatever was not measured is never `good`. */
#include <stdlib.h>

#include "campaign/output.h"
#include "campaign/rounds.h"
#include "campaign/verdicts.h"

#define NO_PARTNER "no working partner had this rail"
#define NO_COUNTERPART "no other node has this rail"
#define NOT_LOADED "--passive sends no traffic"
#define NOT_JUDGED "it served as a partner, and was not judged"

static const struct end *rdma_end_of(const struct campaign *c, const struct node *node, size_t hca)
{
    for (size_t i = 0; i < node->end_count; i++)
        if (node->ends[i].hca == hca && end_is_rdma(c, &node->ends[i]))
            return &node->ends[i];
    return NULL;
}

static const char *why_unmeasured(const struct campaign *c, const struct node *node)
{
    if (node->state != NODE_PRESENT)
        return "its node was lost";
    if (text_equal(node->reason, REASON_IN_USE))
        return "its node is in use";
    if (node->broken_pairs)
        return "its pairs could not be finished";
    return c->ended && !c->stopped ? NO_PARTNER : "the campaign did not get to it";
}

static void rate_ready_hca(const struct campaign *c, const struct node *node, const struct end *end,
                           struct status_record *out)
{
    if (c->settings->passive) {
        out->reason = node->hcas[out->hca].watched ? node->hcas[out->hca].watched : NOT_LOADED;
    } else if (!end) {
        out->reason = settings_want(c->settings, CHECK_RDMA) ? why_unmeasured(c, node)
                                                             : "--checks leaves out rdma";
    } else if (end->standing == STANDING_CLEAR && c->settings->soak_ms && !end->soak &&
               !node_is_spare(c, end->node)) {
        out->reason = "it did not get through a whole soak";
    } else if (end->standing == STANDING_CLEAR) {
        out->hca_status = HCA_GOOD;
    } else if (end->standing == STANDING_SUSPECT) {
        out->hca_status = HCA_SUSPECT;
    } else if (end->standing == STANDING_FABRIC) {
        out->reason = "its rail fails in the fabric";
    } else if (!needs_measuring(c, end)) {
        out->hca_status = HCA_UNUSED;
        out->reason =
            node_is_spare(c, end->node) ? "not needed in this rerun" : "not needed for --rails";
    } else {
        out->reason = c->holders[end_hca(c, end)->rail].tested == 1 ? NO_COUNTERPART
                                                                    : why_unmeasured(c, node);
    }
}

static struct status_record rate_hca(const struct campaign *c, size_t place, size_t index)
{
    const struct node *node = &c->nodes[place];
    const struct hca *hca = &node->hcas[index];
    struct status_record out = {place, index,
                                .rail = hca->rail == NONE ? NULL : c->fleet->rails[hca->rail].name};

    if (node_is_partner(c, place)) {
        out.hca_status = HCA_UNUSED;
        out.reason = NOT_JUDGED;
    } else if (hca->condemned || hca->accused) {
        out.hca_status = hca->condemned ? HCA_BAD : hca->accused;
    } else if (hca->use == USE_READY) {
        rate_ready_hca(c, node, rdma_end_of(c, node, index), &out);
    } else {
        out.hca_status = hca->use == USE_EXCLUDED ? HCA_EXCLUDED
                         : hca->use == USE_UNUSED ? HCA_UNUSED
                                                  : HCA_UNTESTED;
        out.reason = hca->reason;
    }
    return out;
}

/* Its only counterparts are under standing exclusions, which so leave it out as well. */
static bool is_left_alone_by_exclusion(const struct campaign *c, const struct hca *hca)
{
    return hca->use == USE_READY && hca->rail != NONE && c->holders[hca->rail].tested == 1 &&
           c->holders[hca->rail].withheld && c->settings->rails <= 0 && !c->settings->hcas.count;
}

/* Why the node's rails do not allow calling it good, or NULL. Its HCAs have been rated. */
static const char *rdma_gap(const struct campaign *c, size_t place)
{
    const struct node *node = &c->nodes[place];
    const char *gap = NULL;
    bool proven = false;

    if (!settings_want(c->settings, CHECK_RDMA)) {
        for (size_t i = 0; i < node->hca_count; i++)
            proven |= node->hcas[i].use == USE_READY;
        return proven || !settings_want(c->settings, CHECK_LINKS) ? NULL : "no usable RDMA device";
    }
    if (needs_are_met(c, place))
        return NULL;
    for (size_t i = 0; i < node->hca_count; i++) {
        const struct status_record *shown = &node->hcas[i].shown;

        proven |= shown->hca_status >= HCA_GOOD;
        if (shown->hca_status == HCA_UNTESTED && !gap &&
            !is_left_alone_by_exclusion(c, &node->hcas[i]))
            gap = shown->reason;
    }
    if (text_equal(gap, NO_COUNTERPART) || text_equal(gap, NO_PARTNER))
        return "no working partner for some of its rails";
    if (!gap && c->settings->rails > 0 && proven && !node_is_spare(c, place))
        return "fewer rails passed than --rails asks for";
    return gap || proven || node_is_spare(c, place) ? gap : "no usable RDMA device";
}

static const char *other_gap(const struct campaign *c, size_t place)
{
    const struct node *node = &c->nodes[place];
    unsigned passed = 0;

    for (size_t i = 0; i < node->end_count; i++) {
        const struct end *end = &node->ends[i];

        passed |= (unsigned)(end->passes[0].round > 0) << end_lane(c, end)->check;
        if (end_is_rdma(c, end) || end->waived || !needs_measuring(c, end))
            continue;
        if (end->standing != STANDING_CLEAR && end->standing != STANDING_MOOT)
            return end->standing == STANDING_FABRIC ? "a network of its fails in the fabric"
                                                    : "a check over IP could not be made";
    }
    if (!passed && settings_want_any(c->settings, checks_of_pairs()))
        return "nothing was measured with a partner";
    if (c->settings->checks & checks_of_pairs() & ~passed && !node_is_spare(c, place))
        return "a check that --checks names could not be made";
    return NULL;
}

static struct status_record rate_node(const struct campaign *c, size_t place)
{
    const struct node *node = &c->nodes[place];
    struct status_record out = {place, NONE,
                                node->condemned > node->accused ? node->condemned : node->accused};

    if (node->unjudged_fault)
        return (struct status_record){place, NONE, NODE_UNTESTED, .reason = REASON_UNJUDGED_FAULT};
    if (node_is_partner(c, place))
        return (struct status_record){place, NONE, NODE_UNTESTED, .reason = NOT_JUDGED};
    for (size_t i = 0; i < node->end_count; i++)
        if (node->ends[i].standing == STANDING_SUSPECT && out.node_status == NODE_GOOD)
            out.node_status = NODE_SUSPECT;
    if (out.node_status != NODE_GOOD)
        return out;
    out.reason = node->reason;
    if (!out.reason && node->state != NODE_PRESENT)
        out.reason = "it was not reached";
    out.reason = out.reason ? out.reason : rdma_gap(c, place);
    out.reason = out.reason ? out.reason : other_gap(c, place);
    if (!out.reason && c->settings->passive)
        out.reason = NOT_LOADED;
    out.node_status = out.reason ? NODE_UNTESTED : NODE_GOOD;
    return out;
}

static void show(struct campaign *c, struct status_record *shown, struct status_record now)
{
    if (now.node_status != shown->node_status || now.hca_status != shown->hca_status ||
        now.reason != shown->reason || now.rail != shown->rail)
        output_record(c, (struct record){RECORD_STATUS, .status = now});
    *shown = now;
}

/* Whether something that was asked of this node is not known. */
static bool is_unsettled(const struct campaign *c, size_t place)
{
    const struct node *node = &c->nodes[place];

    if (node_is_partner(c, place) || c->fleet->nodes[place].withheld ||
        (node_is_spare(c, place) && !node->paired_round))
        return false;
    if (node->state != NODE_PRESENT || node->reason || rdma_gap(c, place) || other_gap(c, place))
        return true;
    for (size_t i = 0; i < node->end_count; i++)
        if (node->ends[i].standing == STANDING_SUSPECT && node->accused != NODE_SUSPECT)
            return true;
    return false;
}

/* One note for each reason for which HCAs of reachable nodes were left out. */
static void note_left_out(struct campaign *c)
{
    struct left_out {
        const char *reason;
        struct strings *nodes;
        struct strings *hcas;
    } *all = NULL;
    size_t count = 0;

    for (size_t n = 0; n < c->node_count; n++) {
        for (size_t i = 0;
             c->nodes[n].state == NODE_PRESENT && !node_is_spare(c, n) && i < c->nodes[n].hca_count;
             i++) {
            const struct hca *hca = &c->nodes[n].hcas[i];
            size_t at = 0;

            if (hca->shown.hca_status >= HCA_GOOD || hca->use == USE_BROKEN ||
                hca->card->management || hca->port->unused ||
                !settings_want(c->settings, CHECK_RDMA))
                continue;
            while (at < count && !text_equal(all[at].reason, hca->shown.reason))
                at++;
            if (at == count)
                *APPEND(all, count) = (struct left_out){hca->shown.reason, arena_list(c->arena),
                                                        arena_list(c->arena)};
            strings_add(all[at].nodes, node_id(c, n));
            if (!strings_contain(all[at].hcas, hca->label))
                strings_add(all[at].hcas, hca->label);
        }
    }
    for (size_t i = 0; i < count; i++)
        output_note(c, "not tested: %s of %s (%s)", arena_fold(c->arena, all[i].hcas),
                    arena_fold(c->arena, all[i].nodes), all[i].reason);
    free(all);
}

void status_update_node(struct campaign *c, size_t place)
{
    struct node *node = &c->nodes[place];

    for (size_t i = 0; i < node->hca_count; i++)
        show(c, &node->hcas[i].shown, rate_hca(c, place, i));
    show(c, &node->shown, rate_node(c, place));
}

void status_update(struct campaign *c, bool final)
{
    for (size_t n = 0; n < c->node_count; n++) {
        status_update_node(c, n);
        c->incomplete |= final && is_unsettled(c, n);
    }
    if (final)
        note_left_out(c);
}
