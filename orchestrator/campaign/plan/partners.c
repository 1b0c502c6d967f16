#include "campaign/plan/partners.h"

#include <stdlib.h>

#include "campaign/evidence/cards.h"
#include "campaign/evidence/gates.h"
#include "campaign/evidence/lanes.h"
#include "campaign/evidence/past.h"
#include "campaign/evidence/paths.h"
#include "campaign/plan/legs.h"
#include "campaign/plan/needs.h"

enum {
    REACH = 48,            /* free nodes to look at on each side, once one of them will do */
    FAILURES_TO_TRUST = 3, /* of two ends together, where nothing else can be tried */
    LIGHT_TRIES = 2,
};

/* What a partner is worth for one end. A near one is worth one more. */
enum worth {
    WORTH_NOTHING,
    WORTH_LITTLE = 2, /* only a pass would tell, or it can only repeat what is known */
    WORTH_SOME = 4,
    WORTH_MUCH = 6,
    WORTH_ALL = 8,
};

/* The nodes that are free, in the fleet's order, as a list from which they are taken out. */
struct free_list {
    struct plan *plan;
    size_t (*links)[2]; /* by place: the free one before and after it, or NONE */
    size_t crossings;   /* of the pairs that only cover a node */
};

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

static size_t place_of(const struct plan *plan, size_t node)
{
    return plan->e->nodes[node].of->place;
}

static void take(struct free_list *list, size_t node)
{
    const size_t *links = list->links[place_of(list->plan, node)];

    for (int side = 0; side < 2; side++)
        if (links[side] != NONE)
            list->links[links[side]][!side] = links[!side];
}

static struct free_list list_free_nodes(struct plan *plan)
{
    struct free_list list = {plan, xcalloc(plan->e->node_count, sizeof *list.links)};
    size_t last = NONE;

    for (size_t place = 0; place < plan->e->node_count; place++) {
        if (!plan_is_free(plan, plan->e->fleet->order[place]))
            continue;
        list.links[place][0] = last;
        list.links[place][1] = NONE;
        if (last != NONE)
            list.links[last][1] = place;
        last = place;
    }
    return list;
}

/* Whether the partner is likely to carry traffic on all of the node's rails. */
static bool can_load(const struct evidence *e, const struct node_state *node,
                     const struct node_state *partner)
{
    for (const struct end *end = node->ends; end < node->ends + node->end_count; end++) {
        const struct end *other =
            end_is_rdma(e, end) && end_is_undecided(end) ? lanes_end_of(partner, end->lane) : end;

        if (other != end &&
            (!other || !end_is_undecided(other) || other->verdict.stuck >> TROUBLE_DEAD))
            return false;
    }
    return true;
}

/* A transfer ends at its first wrong bytes, which may hide what the other direction would show. */
static bool direction_is_untried(const struct end *end, const struct end *other)
{
    bool went[2] = {false, false}, corrupt = false;

    for (size_t i = 0; i < end->result_count; i++) {
        if (result_partner(end->results[i], end) != other)
            continue;
        went[result_side(end->results[i], end)] = true;
        corrupt |= end->results[i]->failed & ASPECT_CORRUPT;
    }
    return corrupt && went[0] != went[1];
}

static bool last_failed_far(const struct end *end)
{
    return end->verdict.open_failures && end->results[end->result_count - 1]->far &&
           (end->verdict.passed || !end->verdict.stuck);
}

static enum worth worth_for_suspect(const struct evidence *e, const struct end *end,
                                    const struct end *other, bool loads)
{
    const struct verdict *verdict = &end->verdict;
    const struct result *slow = verdict->trouble == TROUBLE_SLOW ? needs_slow_result(end) : NULL;
    unsigned aspects = aspects_of(verdict->trouble);
    struct together together = past_together(end, other, verdict->open_failures ? ~0u : aspects);
    bool sound = end_is_clear(other) && !cards_reach_is_unproved(end, other);

    if (verdict->wants_near_partner && verdict->open_failures)
        return (together.passed && !together.failures) ||
                       (sound && cards_is_missing_neighbour(e, end, other))
                   ? WORTH_ALL
                   : WORTH_NOTHING;
    if (verdict->wants_near_partner && past_together(end, other, aspects).passed)
        return WORTH_ALL;
    /* Only a neighbour tells a card or its leaf from the uplinks. */
    if (last_failed_far(end) &&
        (end->leaf ? end->leaf == other->leaf && !other->verdict.stuck : together.passed) &&
        !together.failures)
        return WORTH_ALL;
    if (last_failed_far(end) && !end->leaf && verdict->passed && sound)
        return WORTH_MUCH;
    if (slow && !together.failures && (!loads || !gates_can_prove(other, end)))
        return past_passes_since(end, slow, aspects) < LIGHT_TRIES &&
                       verdict->open_partners[TROUBLE_SLOW] < PARTNERS_TO_CONVICT
                   ? WORTH_LITTLE
                   : WORTH_NOTHING;
    if (!verdict->open_failures) /* It may fail now and then. */
        return !sound                                                       ? WORTH_LITTLE
               : verdict->beyond_chance && past_has_failed_with(end, other) ? WORTH_SOME
                                                                            : WORTH_ALL;
    if (together.failures && direction_is_untried(end, other))
        return WORTH_LITTLE;
    if (together.failures && sound)
        return verdict->beyond_chance || verdict->trouble == TROUBLE_CORRUPT || !verdict->charged
                   ? WORTH_NOTHING
                   : WORTH_SOME;
    if (together.failures)
        return together.failures < FAILURES_TO_TRUST &&
                       verdict->open_partners[verdict->trouble] < PARTNERS_TO_CONVICT
                   ? WORTH_LITTLE - 1
                   : WORTH_NOTHING;
    if (sound)
        return WORTH_ALL;
    if (verdict->open_partners[verdict->trouble] >=
        (end_is_clear(other) ? 2 : 1) * PARTNERS_TO_CONVICT)
        return WORTH_NOTHING;
    if (other->verdict.standing != STANDING_SUSPECT)
        return end_is_clear(other) && verdict->open_partners[verdict->trouble] < 2 ? WORTH_SOME - 1
                                                                                   : WORTH_MUCH;
    return other->verdict.stuck || verdict->open_partners[verdict->trouble] > 1 ? WORTH_LITTLE
                                                                                : WORTH_SOME;
}

static enum worth worth_of(const struct evidence *e, const struct end *end, enum need need,
                           const struct end *other, bool loads)
{
    bool proves;

    if (!other || !end_is_undecided(other))
        return WORTH_NOTHING;
    if (need == NEED_RETEST)
        return worth_for_suspect(e, end, other, loads);
    if (need == NEED_COVER)
        return other->verdict.standing == STANDING_SUSPECT || cards_reach_is_unproved(end, other)
                   ? WORTH_SOME
                   : WORTH_ALL;
    proves = end_is_clear(other) && gates_can_prove(other, end);
    if (need == NEED_ALONE)
        return proves ? WORTH_ALL : WORTH_NOTHING;
    if (needs_faster_partner(end) || needs_heavier_load(e, end))
        return proves && (loads || needs_faster_partner(end)) ? WORTH_ALL : WORTH_NOTHING;
    return proves && !ends_cross(end, other) ? WORTH_ALL : WORTH_NOTHING;
}

/* Whether the node is a good partner in turn, should the candidate be a suspect itself. */
static bool serves_in_turn(const struct plan *plan, const struct node_state *node,
                           const struct node_state *candidate)
{
    for (const struct end *end = candidate->ends; end < candidate->ends + candidate->end_count;
         end++)
        if (needs_of(plan, end) == NEED_RETEST &&
            worth_of(plan->e, end, NEED_RETEST, lanes_counterpart(node, end),
                     can_load(plan->e, candidate, node)) < WORTH_SOME)
            return false;
    return true;
}

/* In falling order of weight. */
static size_t compose_score(size_t worth, bool loads, bool fair)
{
    return worth ? worth * 4 + (size_t)loads * 2 + fair : 0;
}

static void consider(const struct plan *plan, struct search *search, size_t place)
{
    const struct evidence *e = plan->e;
    const struct node_state *node = &e->nodes[search->node], *candidate = &e->nodes[place];
    size_t worth = 0, score;
    bool loads;

    if (node->of->fabric != candidate->of->fabric ||
        (node->broken_pairs && node->broken_with == place) ||
        (search->stays_near && nodes_cross(e, search->node, place)))
        return;
    loads = can_load(e, node, candidate);
    for (size_t i = 0; i < search->end_count; i++) {
        const struct end *other = lanes_counterpart(candidate, search->ends[i]);
        enum worth own = worth_of(e, search->ends[i], search->need, other, loads);

        worth += own + (own && !ends_cross(search->ends[i], other));
    }
    if (compose_score(worth, loads, true) <= search->best_score)
        return;
    score = compose_score(worth, loads, serves_in_turn(plan, node, candidate));
    if (score > search->best_score) {
        search->best = place;
        search->best_score = score;
    }
}

static const struct result *last_result(const struct end *end)
{
    return end->result_count ? end->results[end->result_count - 1] : NULL;
}

static void find_partner(const struct free_list *list, struct search *search)
{
    const struct plan *plan = list->plan;
    const struct result *last = last_result(search->ends[0]);
    size_t perfect = compose_score(search->end_count * (WORTH_ALL + 1), true, true),
           home = place_of(plan, search->node);
    size_t next[2] = {list->links[home][0], list->links[home][1]};
    /* Away from its last partner first, lest an unknown uplink lie on that side. */
    int first = last && place_of(plan, result_partner(last, search->ends[0])->node) < home;

    while (search->best == NONE && (next[0] != NONE || next[1] != NONE)) {
        for (int turn = 0; turn < 2; turn++) {
            int side = turn ? !first : first;

            for (int seen = 0; seen < REACH && next[side] != NONE && search->best_score < perfect;
                 seen++) {
                consider(plan, search, plan->e->fleet->order[next[side]]);
                next[side] = list->links[next[side]][side];
            }
        }
    }
}

/* Taking turns at sending first shows a fault that is in one direction only. */
static void follow_up(struct free_list *list, const struct end *end, size_t partner, bool far)
{
    const struct result *last = last_result(end);
    bool swap;

    for (size_t i = 0; i < end->result_count; i++)
        if (result_partner(end->results[i], end)->node == partner)
            last = end->results[i];
    swap = last && last->failed && result_side(last, end) == 0;
    take(list, end->node);
    take(list, partner);
    legs_plan_follow_up(list->plan, swap ? partner : end->node, swap ? end->node : partner, far);
}

static void serve(struct free_list *list, size_t place, enum need need, size_t least)
{
    struct plan *plan = list->plan;
    const struct node_state *node = &plan->e->nodes[place];
    int most = plan->settings->max_crossing;
    struct search search = {place, need, .best = NONE};

    for (size_t i = 0; plan_is_free(plan, place) && i < node->end_count; i++)
        if (needs_of(plan, &node->ends[i]) == need)
            *APPEND(search.ends, search.end_count) = &node->ends[i];
    search.stays_near =
        need < NEED_ALONE &&
        (most > 0 ? list->crossings >= (size_t)most
                  : plan->settings->pairing == PAIRING_WITHIN && need == NEED_BETTER);
    if (search.end_count >= least)
        find_partner(list, &search);
    if (search.best != NONE && need == NEED_ALONE) {
        take(list, place);
        take(list, search.best);
        legs_plan_alone(plan, place, search.best);
    } else if (search.best != NONE) {
        list->crossings += need < NEED_ALONE && nodes_cross(plan->e, place, search.best);
        follow_up(list, search.ends[0], search.best, false);
    }
    free(search.ends);
}

static void serve_all(struct free_list *list, enum need need, size_t least)
{
    for (size_t place = 0; place < list->plan->e->node_count; place++)
        serve(list, list->plan->e->fleet->order[place], need, least);
}

static void plan_rematches(struct free_list *list)
{
    const struct plan *plan = list->plan;

    for (size_t i = 0; i < plan->e->result_count; i++) {
        const struct result *result = plan->e->results[i];

        if (result->failed && plan_is_free(plan, result->ends[0]->node) &&
            plan_is_free(plan, result->ends[1]->node) &&
            plan_of_end(plan, result->ends[0])->retests < RETESTS_MAX &&
            plan_of_end(plan, result->ends[1])->retests < RETESTS_MAX &&
            paths_want_rematch(plan->e, result))
            follow_up(list, result->ends[0], result->ends[1]->node, result->far);
    }
}

void partners_plan(struct plan *plan)
{
    struct free_list list = list_free_nodes(plan);

    plan_rematches(&list);
    /* In a small fleet two nodes could keep each other busy for ever. */
    for (size_t i = 0; i < plan->e->node_count; i++)
        if (plan->nodes[i].last_round < plan->round - 1)
            serve(&list, i, NEED_RETEST, 1);
    /* Those with several suspect lanes choose first, as fewer partners will do for them. */
    serve_all(&list, NEED_RETEST, 2);
    serve_all(&list, NEED_RETEST, 1);
    serve_all(&list, NEED_ALONE, 1);
    /* Under `all`, and in a rerun that resumes the surveys, every node's turn is still to come. */
    if (plan->survey < 0 ||
        (plan->settings->pairing != PAIRING_ALL && plan->e->fleet->roster->next_survey <= 0)) {
        serve_all(&list, NEED_COVER, 1);
        serve_all(&list, NEED_BETTER, 1);
    }
    free(list.links);
}
