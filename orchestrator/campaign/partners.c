/* Gives each node that needs one the partner whose result will say the most, and a near one. */
#include <stdlib.h>

#include "campaign/evidence.h"
#include "campaign/lanes.h"
#include "campaign/pairing.h"
#include "campaign/rounds.h"

enum {
    REACH = 48, /* free nodes to look at on each side, once one of them will do */
};

/* What a partner is worth for one end. */
enum worth {
    WORTH_NOTHING,
    WORTH_REPEAT,  /* they have failed together, but not often enough to be sure */
    WORTH_BEYOND,  /* across an uplink that is not proven */
    WORTH_SUSPECT, /* only a pass would tell */
    WORTH_UNMEASURED,
    WORTH_PROVEN,
};

/* The nodes that are free, in the campaign's order, as a list from which they are taken out. */
struct market {
    struct campaign *c;
    size_t (*links)[2]; /* by place: the free one before and after it, or NONE */
    size_t crossings;   /* of the pairs that only cover a node */
};

static void take(struct market *m, size_t node)
{
    const size_t *links = m->links[m->c->nodes[node].place];

    for (int side = 0; side < 2; side++)
        if (links[side] != NONE)
            m->links[links[side]][!side] = links[!side];
}

static void open_market(struct market *m, struct campaign *c)
{
    size_t last = NONE;

    *m = (struct market){c, xcalloc(c->node_count, sizeof *m->links)};
    for (size_t place = 0; place < c->node_count; place++) {
        if (!needs_node_is_free(c, c->fleet->order[place]))
            continue;
        m->links[place][0] = last;
        m->links[place][1] = NONE;
        if (last != NONE)
            m->links[last][1] = place;
        last = place;
    }
}

/* A transfer ends at its first wrong bytes, which may hide what the other direction would show. */
static bool direction_is_untried(const struct end *end, const struct end *other)
{
    bool went[2] = {false, false}, corrupt = false;

    for (const struct trial *t = end_last_trial_with(end, other); t; t = t->earlier) {
        went[trial_side(t, end)] = true;
        corrupt |= t->trouble == TROUBLE_CORRUPT;
    }
    return corrupt && went[0] != went[1];
}

static enum worth worth_of(const struct campaign *c, const struct end *end, enum need need,
                           const struct end *other)
{
    if (!other || other->standing > STANDING_SUSPECT)
        return WORTH_NOTHING;
    if (need == NEED_ALONE && other->standing != STANDING_CLEAR)
        return WORTH_NOTHING;
    if (need == NEED_RETEST && evidence_failures_with(c, end, other))
        return evidence_is_steady(c, end) && !direction_is_untried(end, other) ? WORTH_NOTHING
                                                                               : WORTH_REPEAT;
    if (evidence_crossing_is_unproven(c, end, other))
        return WORTH_BEYOND;
    /* After a crossing has failed every neighbour is suspect, yet each has passed nearby. */
    if (other->passes[0].round && !other->stuck)
        return WORTH_PROVEN;
    if (other->standing == STANDING_SUSPECT)
        return WORTH_SUSPECT;
    return need == NEED_COVER ? WORTH_PROVEN : WORTH_UNMEASURED;
}

/* Whether the partner is likely to carry traffic on all of the node's rails. */
static bool can_load(const struct campaign *c, const struct node *node, const struct node *partner)
{
    for (size_t i = 0; i < node->end_count; i++)
        if (end_is_rdma(c, &node->ends[i]) && node->ends[i].standing <= STANDING_SUSPECT &&
            !end_may_carry(lanes_end_of(partner, node->ends[i].lane)))
            return false;
    return true;
}

/* A node's search for a partner. */
struct search {
    size_t node;
    enum need need;
    const struct end **ends; /* those that have it */
    size_t end_count;
    size_t best;
    size_t best_score;
    bool stays_near;
};

/* Whether the node is a good partner in turn, should the candidate be a suspect itself. */
static bool serves_in_turn(const struct campaign *c, const struct node *node,
                           const struct node *candidate)
{
    bool suspect = false;

    for (size_t i = 0; i < candidate->end_count; i++) {
        const struct end *end = &candidate->ends[i];

        if (needs_of(c, end) != NEED_RETEST)
            continue;
        suspect = true;
        if (worth_of(c, end, NEED_RETEST, lanes_counterpart(node, end)) != WORTH_PROVEN)
            return false;
    }
    return !suspect || can_load(c, candidate, node);
}

/* In falling order of weight. */
static size_t compose_score(size_t worth, bool loads, bool fair, bool near)
{
    return worth ? worth * 8 + (size_t)loads * 4 + (size_t)fair * 2 + near : 0;
}

static void consider(const struct campaign *c, struct search *search, size_t candidate)
{
    const struct node *node = &c->nodes[search->node];
    size_t worth = 0, score;

    if (node->fabric != c->nodes[candidate].fabric ||
        (node->broken_pairs && node->broken_with == candidate) ||
        (search->stays_near && nodes_cross(c, search->node, candidate)))
        return;

    for (size_t i = 0; i < search->end_count; i++)
        worth += worth_of(c, search->ends[i], search->need,
                          lanes_counterpart(&c->nodes[candidate], search->ends[i]));
    if (compose_score(worth, true, true, true) <= search->best_score)
        return;
    score = compose_score(worth, can_load(c, node, &c->nodes[candidate]),
                          serves_in_turn(c, node, &c->nodes[candidate]),
                          !nodes_cross(c, search->node, candidate));
    if (score > search->best_score) {
        search->best = candidate;
        search->best_score = score;
    }
}

/* Away from the last partner that it failed with, lest an unknown uplink lie on that side. */
static int side_to_try_first(const struct campaign *c, const struct end *end)
{
    if (end->trial_count == 0)
        return 0;
    return c->nodes[trial_partner(end_last_trial(end), end)->node].place <
           c->nodes[end->node].place;
}

static void find_partner(const struct market *m, struct search *search)
{
    const struct campaign *c = m->c;
    size_t perfect = compose_score(search->end_count * WORTH_PROVEN, true, true, true);
    size_t home = c->nodes[search->node].place, next[2] = {m->links[home][0], m->links[home][1]};
    int first = side_to_try_first(c, search->ends[0]);

    while (search->best == NONE && (next[0] != NONE || next[1] != NONE)) {
        for (int turn = 0; turn < 2; turn++) {
            int side = turn ? !first : first;

            for (int seen = 0; seen < REACH && next[side] != NONE && search->best_score < perfect;
                 seen++) {
                consider(c, search, c->fleet->order[next[side]]);
                next[side] = m->links[next[side]][side];
            }
        }
    }
}

/* Taking turns at sending first shows a fault that is in one direction only. */
static bool goes_first(const struct end *end, size_t partner)
{
    for (size_t i = end->trial_count; i > 0; i--)
        if (trial_partner(end->trials[i - 1], end)->node == partner)
            return trial_side(end->trials[i - 1], end) == 1;
    if (end->trial_count)
        return trial_side(end_last_trial(end), end) == 1;
    return end->node < partner;
}

static void follow_up(struct market *m, const struct end *end, size_t partner)
{
    bool first = goes_first(end, partner);

    take(m, end->node);
    take(m, partner);
    legs_plan_follow_up(m->c, first ? end->node : partner, first ? partner : end->node);
}

static void serve(struct market *m, size_t place, enum need need, size_t least_ends)
{
    struct campaign *c = m->c;
    const struct node *node = &c->nodes[place];
    struct search search = {.node = place, .need = need, .best = NONE};

    search.stays_near = need == NEED_COVER && m->crossings >= pairing_most_crossings(c);
    for (size_t i = 0; i < node->end_count; i++)
        if (needs_of(c, &node->ends[i]) == need)
            *APPEND(search.ends, search.end_count) = &node->ends[i];
    if (search.end_count >= least_ends)
        find_partner(m, &search);
    if (search.best != NONE && need == NEED_ALONE) {
        take(m, place);
        take(m, search.best);
        legs_plan_alone(c, place, search.best);
    } else if (search.best != NONE) {
        m->crossings += need == NEED_COVER && nodes_cross(c, place, search.best);
        follow_up(m, search.ends[0], search.best);
    }
    free(search.ends);
}

static void serve_all(struct market *m, enum need need, size_t least_ends)
{
    for (size_t place = 0; place < m->c->node_count; place++)
        if (needs_node_is_free(m->c, m->c->fleet->order[place]))
            serve(m, m->c->fleet->order[place], need, least_ends);
}

/* An anchor that says little for its own or the end's other lanes is left for last. */
static bool suits_as_anchor(const struct campaign *c, const struct end *end,
                            const struct end *anchor)
{
    const struct node *node = &c->nodes[end->node], *other = &c->nodes[anchor->node];

    return anchor->standing <= STANDING_SUSPECT && needs_node_is_free(c, anchor->node) &&
           ((serves_in_turn(c, node, other) && (end->stuck || serves_in_turn(c, other, node))) ||
            end->tries > PARTNERS_TO_CONVICT);
}

static void plan_anchors(struct market *m)
{
    struct campaign *c = m->c;

    for (size_t i = 0; i < 2 * c->trial_count; i++) {
        const struct end *end = c->trials[i / 2]->ends[i % 2];
        struct anchors anchors;

        if (!needs_node_is_free(c, end->node) || needs_of(c, end) != NEED_RETEST)
            continue;
        anchors = anchors_untried(c, end);
        for (size_t j = 0; j < anchors.count && needs_node_is_free(c, end->node); j++)
            if (suits_as_anchor(c, end, anchors.ends[j]))
                follow_up(m, end, anchors.ends[j]->node);
    }
}

static void plan_rematches(struct market *m)
{
    struct campaign *c = m->c;

    for (size_t i = 0; i < c->trial_count; i++) {
        size_t a = c->trials[i]->ends[0]->node, b = c->trials[i]->ends[1]->node;

        if (!needs_node_is_free(c, a) || !needs_node_is_free(c, b) ||
            !needs_rematch(c, c->trials[i]))
            continue;
        take(m, a);
        take(m, b);
        legs_plan_follow_up(c, a, b);
    }
}

void partners_plan(struct campaign *c)
{
    struct market market;

    open_market(&market, c);
    plan_anchors(&market);
    /* In a small fleet two nodes could keep each other busy for ever. */
    for (size_t i = 0; i < c->node_count; i++)
        if (c->nodes[i].paired_round < c->round - 1 && needs_node_is_free(c, i))
            serve(&market, i, NEED_RETEST, 1);
    /* Those with several suspect lanes choose first, as fewer partners will do for them. */
    serve_all(&market, NEED_RETEST, 2);
    serve_all(&market, NEED_RETEST, 1);
    plan_rematches(&market);
    serve_all(&market, NEED_ALONE, 1);
    /* Under `all`, and in a rerun that resumes the surveys, every node's turn is still to come. */
    if (c->survey < 0 || (c->settings->pairing != PAIRING_ALL && c->roster->next_survey <= 0))
        serve_all(&market, NEED_COVER, 1);
    free(market.links);
}
