#include "campaign/plan/pairing.h"

#include <stdlib.h>

#include "campaign/plan/legs.h"
#include "common/random.h"

static size_t leaf_of(const struct plan *plan, size_t node)
{
    return plan->e->nodes[node].of->leaf;
}

static void swap(size_t *a, size_t *b)
{
    size_t kept = *a;

    *a = *b;
    *b = kept;
}

static void line_take_out(struct line *line, size_t at)
{
    for (line->count--; at < line->count; at++)
        line->nodes[at] = line->nodes[at + 1];
}

static bool share_a_leaf(const struct plan *plan, size_t a, size_t b)
{
    return leaf_of(plan, a) != NONE && leaf_of(plan, a) == leaf_of(plan, b);
}

static void pair_in_order(struct plan *plan, struct line line, bool far)
{
    for (size_t i = 0; i + 1 < line.count; i += 2)
        legs_plan_survey(plan, line.nodes[i], line.nodes[i + 1], far);
}

void pairing_neighbours(struct plan *plan, struct line line, bool within_leaves)
{
    struct line left = {line.nodes, 0};

    for (size_t i = 0; i < line.count; i++) {
        if (i + 1 < line.count &&
            leaf_of(plan, line.nodes[i]) == leaf_of(plan, line.nodes[i + 1])) {
            legs_plan_survey(plan, line.nodes[i], line.nodes[i + 1], false);
            i++;
        } else {
            left.nodes[left.count++] = line.nodes[i];
        }
    }
    if (!within_leaves)
        pair_in_order(plan, left, false);
}

void pairing_random(struct plan *plan, struct line line)
{
    for (size_t i = line.count; i > 1; i--)
        swap(&line.nodes[i - 1], &line.nodes[random_below(&plan->random, i)]);
    pair_in_order(plan, line, true);
}

/* The odd one out is from a group that has others to cross for it. */
static void leave_one_out(const struct plan *plan, struct line *line)
{
    size_t out = line->count - 1;

    while (out && leaf_of(plan, line->nodes[out]) != leaf_of(plan, line->nodes[out - 1]))
        out--;
    line_take_out(line, out);
}

static size_t most_crossings(const struct plan *plan)
{
    return plan->settings->max_crossing > 0 ? (size_t)plan->settings->max_crossing : SIZE_MAX;
}

/* Under --max-crossing, the pairs that leave the most groups not yet left come first. */
static void plan_crossings(struct plan *plan, const size_t *near, const size_t *far, size_t count)
{
    size_t most = most_crossings(plan);
    bool *left = xcalloc(plan->e->fleet->leaf_count + 1, sizeof *left);

    for (int news = most < count ? 2 : 0; news >= 0; news--) {
        for (size_t i = 0; i < count && plan_round_size(plan) < most; i++) {
            /* NONE + 1 is 0, the place of the nodes without a group. */
            bool *a = &left[leaf_of(plan, near[i]) + 1], *b = &left[leaf_of(plan, far[i]) + 1];

            if (share_a_leaf(plan, near[i], far[i]) || !plan_is_free(plan, near[i]) ||
                !*a + !*b < news)
                continue;
            *a = *b = true;
            legs_plan_survey(plan, near[i], far[i], true);
        }
    }
    free(left);
}

/*
 * Node i meets node i + n/2. Where groups are known the partners are then shuffled, so that each
 * group meets many others, and a dead uplink stands out from those that merely met it.
 */
void pairing_across(struct plan *plan, struct line line)
{
    size_t half = line.count / 2, *near = line.nodes, *far = line.nodes + half;

    if (line.count % 2)
        leave_one_out(plan, &line);
    for (size_t i = 0; plan->e->fleet->leaf_count && i < half; i++) {
        size_t j = random_below(&plan->random, half);

        if (!share_a_leaf(plan, near[i], far[j]) && !share_a_leaf(plan, near[j], far[i]))
            swap(&far[i], &far[j]);
    }
    plan_crossings(plan, near, far, half);
}

static bool have_met(const struct plan *plan, size_t a, size_t b)
{
    const struct node_state *node = &plan->e->nodes[a];

    for (const struct end *end = node->ends; end < END_OF(node->ends, node->end_count); end++)
        for (size_t i = 0; i < end->result_count; i++)
            if (!end->results[i]->failed && result_partner(end->results[i], end)->node == b)
                return true;
    return false;
}

/* Of three nodes one has been in every pair so far. Were it evenly slow, nothing would show it. */
void pairing_third_way(struct plan *plan, struct line line)
{
    for (size_t i = 0, before = plan_round_size(plan); i < 3 && plan_round_size(plan) == before;
         i++)
        if (!have_met(plan, line.nodes[i / 2], line.nodes[i ? 2 : 1]))
            legs_plan_survey(plan, line.nodes[i / 2], line.nodes[i ? 2 : 1], false);
}

/* A round of a tournament in which all meet all: one seat stays, and the others go round it. */
void pairing_in_turn(struct plan *plan, size_t turn)
{
    size_t ring = plan->e->node_count - 1 + plan->e->node_count % 2;

    for (size_t i = 0; i <= ring / 2; i++) {
        size_t a = (turn + i) % ring, b = i ? (turn + ring - i) % ring : ring;

        if (b < plan->e->node_count &&
            plan->e->nodes[a].of->fabric == plan->e->nodes[b].of->fabric && plan_is_free(plan, a) &&
            plan_is_free(plan, b))
            legs_plan_survey(plan, a < b ? a : b, a < b ? b : a, true);
    }
}

/* The place of a partner that the node has not met: `across` the spine or not, given a choice. */
static size_t choose_partner(const struct plan *plan, struct line partners, size_t node,
                             bool across, bool may_cross)
{
    size_t any = NONE;

    for (size_t i = 0; i < partners.count; i++) {
        size_t partner = partners.nodes[i];
        bool crosses = nodes_cross(plan->e, node, partner);
        bool best = !plan->e->fleet->leaf_count || crosses == (across && may_cross);

        if ((!best && any != NONE) || (crosses && !may_cross) || have_met(plan, node, partner))
            continue;
        if (best)
            return i;
        any = i;
    }
    return any;
}

/* Moves the partners out of the line, into one of their own. */
static struct line split_off_partners(const struct plan *plan, struct line *line)
{
    struct line partners = {xcalloc(line->count, sizeof *partners.nodes), 0};
    size_t count = line->count;

    line->count = 0;
    for (size_t i = 0; i < count; i++) {
        struct line *to = node_is_partner(plan->e, line->nodes[i]) ? &partners : line;

        to->nodes[to->count++] = line->nodes[i];
    }
    return partners;
}

/* Leaves in each line those that got no pair, which are at least `kept_back` of the partners. */
static void hand_out_partners(struct plan *plan, struct line *judged, struct line *partners,
                              bool across, size_t kept_back)
{
    size_t count = judged->count, crossings = 0;

    judged->count = 0;
    for (size_t i = 0; i < count; i++) {
        size_t node = judged->nodes[i], at = NONE;

        if (partners->count > kept_back)
            at = choose_partner(plan, *partners, node, across,
                                !across || crossings < most_crossings(plan));
        if (at == NONE) {
            judged->nodes[judged->count++] = node;
            continue;
        }
        crossings += nodes_cross(plan->e, node, partners->nodes[at]);
        legs_plan_survey(plan, node, partners->nodes[at], false);
        line_take_out(partners, at);
    }
}

/*
 * Each node that is judged meets a partner, as long as they last. In the first survey two partners
 * meet each other, since a node that is in every pair would be its own median.
 */
void pairing_with_partners(struct plan *plan, struct line line, bool first, bool across)
{
    struct line partners = split_off_partners(plan, &line);
    bool reference = first && line.count && partners.count >= 2;

    hand_out_partners(plan, &line, &partners, across, reference ? 2 : 0);
    if (reference)
        legs_plan_survey(plan, partners.nodes[0], partners.nodes[1], false);
    else if (!first && line.count > 1)
        pairing_across(plan, line);
    free(partners.nodes);
}
