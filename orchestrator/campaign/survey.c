/* The rounds that look for failures, as against those that follow one up. */
#include <stdlib.h>

#include "campaign/output.h"
#include "campaign/rounds.h"
#include "model/random.h"

/* Nodes to be paired. */
struct line {
    size_t *nodes;
    size_t count;
};

static void swap(size_t *a, size_t *b)
{
    size_t kept = *a;

    *a = *b;
    *b = kept;
}

static void take_out(struct line *line, size_t at)
{
    for (line->count--; at < line->count; at++)
        line->nodes[at] = line->nodes[at + 1];
}

static struct line free_nodes(const struct campaign *c, bool by_group)
{
    struct line line = {xcalloc(c->node_count, sizeof *line.nodes), 0};

    for (size_t i = 0; i < c->node_count; i++)
        if (needs_node_is_free(c, by_group ? c->order[i] : i))
            line.nodes[line.count++] = by_group ? c->order[i] : i;
    return line;
}

static bool share_a_group(const struct campaign *c, size_t a, size_t b)
{
    return c->nodes[a].group != NONE && c->nodes[a].group == c->nodes[b].group;
}

static void pair_neighbours(struct campaign *c, struct line line, bool within_groups)
{
    for (size_t i = 0; i + 1 < line.count; i++) {
        if (within_groups && c->nodes[line.nodes[i]].group != c->nodes[line.nodes[i + 1]].group)
            continue;
        legs_plan_survey(c, line.nodes[i], line.nodes[i + 1]);
        i++;
    }
}

static void pair_at_random(struct campaign *c, struct line line)
{
    for (size_t i = line.count; i > 1; i--)
        swap(&line.nodes[i - 1], &line.nodes[random_below(&c->random, i)]);
    pair_neighbours(c, line, false);
}

/* The odd one out is from a group that has others to cross for it. */
static void leave_one_out(const struct campaign *c, struct line *line)
{
    size_t out = line->count - 1;

    while (out && c->nodes[line->nodes[out]].group != c->nodes[line->nodes[out - 1]].group)
        out--;
    take_out(line, out);
}

static size_t most_crossings(const struct campaign *c)
{
    return c->settings->max_crossing > 0 ? (size_t)c->settings->max_crossing : SIZE_MAX;
}

/* Under --max-crossing, the pairs that leave the most groups not yet left come first. */
static void plan_crossings(struct campaign *c, const size_t *near, const size_t *far, size_t count)
{
    size_t most = most_crossings(c);
    bool *left = xcalloc(c->group_count + 1, sizeof *left);

    for (int news = most < count ? 2 : 0; news >= 0; news--) {
        for (size_t i = 0; i < count && c->pair_count < most; i++) {
            /* NONE + 1 is 0, the place of the nodes without a group. */
            bool *a = &left[c->nodes[near[i]].group + 1], *b = &left[c->nodes[far[i]].group + 1];

            if (share_a_group(c, near[i], far[i]) || !needs_node_is_free(c, near[i]) ||
                !*a + !*b < news)
                continue;
            *a = *b = true;
            legs_plan_survey(c, near[i], far[i]);
        }
    }
    free(left);
}

/*
 * Node i meets node i + n/2. Where groups are known the partners are then shuffled, so that each
 * group meets many others, and a dead uplink stands out from those that merely met it.
 */
static void pair_across(struct campaign *c, struct line line)
{
    size_t half = line.count / 2, *near = line.nodes, *far = line.nodes + half;

    if (line.count % 2)
        leave_one_out(c, &line);
    for (size_t i = 0; c->group_count && i < half; i++) {
        size_t j = random_below(&c->random, half);

        if (!share_a_group(c, near[i], far[j]) && !share_a_group(c, near[j], far[i]))
            swap(&far[i], &far[j]);
    }
    plan_crossings(c, near, far, half);
}

static bool have_met(const struct campaign *c, size_t a, size_t b)
{
    for (size_t i = 0; i < c->nodes[a].end_count; i++) {
        const struct end *end = &c->nodes[a].ends[i];

        for (size_t p = 0; p < COUNT_OF(end->passes); p++)
            if (end->passes[p].round && end->passes[p].partner->node == b)
                return true;
    }
    return false;
}

/* Of three nodes one has been in every pair so far. Were it evenly slow, nothing would show it. */
static void pair_the_third_way(struct campaign *c, struct line line)
{
    for (size_t i = 0; i < 3 && c->pair_count == 0; i++)
        if (!have_met(c, line.nodes[i / 2], line.nodes[i ? 2 : 1]))
            legs_plan_survey(c, line.nodes[i / 2], line.nodes[i ? 2 : 1]);
}

/* A round of a tournament in which all meet all: one seat stays, and the others go round it. */
static void pair_in_turn(struct campaign *c, size_t turn)
{
    size_t ring = c->node_count - 1 + c->node_count % 2;

    for (size_t i = 0; i <= ring / 2; i++) {
        size_t a = (turn + i) % ring, b = i ? (turn + ring - i) % ring : ring;

        if (b < c->node_count && needs_node_is_free(c, a) && needs_node_is_free(c, b))
            legs_plan_survey(c, a < b ? a : b, a < b ? b : a);
    }
}

/* The place of a partner that the node has not met: `across` the spine or not, given a choice. */
static size_t choose_partner(const struct campaign *c, struct line partners, size_t node,
                             bool across, bool may_cross)
{
    size_t any = NONE;

    for (size_t i = 0; i < partners.count; i++) {
        size_t partner = partners.nodes[i];
        bool crosses = nodes_cross(c, node, partner);
        bool best = !c->group_count || crosses == (across && may_cross);

        if ((!best && any != NONE) || (crosses && !may_cross) || have_met(c, node, partner))
            continue;
        if (best)
            return i;
        any = i;
    }
    return any;
}

/* Moves the partners out of the line, into one of their own. */
static struct line split_off_partners(const struct campaign *c, struct line *line)
{
    struct line partners = {xcalloc(line->count, sizeof *partners.nodes), 0};
    size_t count = line->count;

    line->count = 0;
    for (size_t i = 0; i < count; i++) {
        struct line *to = node_is_partner(c, line->nodes[i]) ? &partners : line;

        to->nodes[to->count++] = line->nodes[i];
    }
    return partners;
}

/* Leaves in each line those that got no pair, which are at least `kept_back` of the partners. */
static void hand_out_partners(struct campaign *c, struct line *judged, struct line *partners,
                              bool across, size_t kept_back)
{
    size_t count = judged->count, crossings = 0;

    judged->count = 0;
    for (size_t i = 0; i < count; i++) {
        size_t node = judged->nodes[i], at = NONE;

        if (partners->count > kept_back)
            at = choose_partner(c, *partners, node, across,
                                !across || crossings < most_crossings(c));
        if (at == NONE) {
            judged->nodes[judged->count++] = node;
            continue;
        }
        crossings += nodes_cross(c, node, partners->nodes[at]);
        legs_plan_survey(c, node, partners->nodes[at]);
        take_out(partners, at);
    }
}

/*
 * Each node that is judged meets a partner, as long as they last. In the first survey two partners
 * meet each other, since a node that is in every pair would be its own median.
 */
static void pair_with_partners(struct campaign *c, struct line line, bool first, bool across)
{
    struct line partners = split_off_partners(c, &line);
    bool reference = first && line.count && partners.count >= 2;

    hand_out_partners(c, &line, &partners, across, reference ? 2 : 0);
    if (reference)
        legs_plan_survey(c, partners.nodes[0], partners.nodes[1]);
    else if (!first && line.count > 1)
        pair_across(c, line);
    free(partners.nodes);
}

static bool has_partners(const struct campaign *c, struct line line)
{
    for (size_t i = 0; i < line.count; i++)
        if (node_is_partner(c, line.nodes[i]))
            return true;
    return false;
}

static int count_surveys(const struct campaign *c)
{
    enum pairing pairing = c->settings->pairing;

    if (pairing == PAIRING_ALL)
        return (int)(c->node_count - 1 + c->node_count % 2);
    if (pairing == PAIRING_WITHIN)
        return c->settings->max_crossing > 0 && c->group_count > 1 ? 2 : 1;
    if (pairing == PAIRING_ACROSS)
        return 1;
    return c->node_count > 2 ? 2 : 1;
}

static void note_pairing(struct campaign *c)
{
    if (c->settings->pairing == PAIRING_WITHIN && c->group_count == 0)
        output_note(c, "--pairing within: no switch groups are known, so neighbours were paired");
}

static void plan_survey(struct campaign *c, int survey)
{
    enum pairing pairing = c->settings->pairing;
    bool across = pairing == PAIRING_ACROSS || survey > 0;
    struct line line = free_nodes(c, across || pairing == PAIRING_WITHIN);

    if (has_partners(c, line) && pairing != PAIRING_ALL)
        pair_with_partners(c, line, survey == 0, across);
    else if (survey == 0 && line.count == 1 && !has_partners(c, line))
        loopback_plan(c, line.nodes[0]);
    else if (pairing == PAIRING_ALL)
        pair_in_turn(c, (size_t)survey);
    else if (survey > 0 && line.count == 3 && pairing != PAIRING_WITHIN)
        pair_the_third_way(c, line);
    else if (across && (line.count > 2 || survey == 0))
        pair_across(c, line);
    else if (!across && pairing == PAIRING_RANDOM)
        pair_at_random(c, line);
    else if (!across)
        pair_neighbours(c, line, pairing == PAIRING_WITHIN);
    note_pairing(c);
    free(line.nodes);
}

static void plan_rerun(struct campaign *c)
{
    for (size_t i = 0; i < c->roster->pair_count; i++) {
        const struct roster_pair *pair = &c->roster->pairs[i];

        if (c->rerun_planned[i] || !needs_node_is_free(c, pair->a) ||
            !needs_node_is_free(c, pair->b))
            continue;
        c->rerun_planned[i] = true;
        legs_plan_survey(c, pair->a, pair->b);
    }
}

void survey_plan(struct campaign *c)
{
    plan_rerun(c);
    while (c->pair_count == 0 && c->survey >= 0) {
        plan_survey(c, c->survey++);
        if (c->survey >= count_surveys(c))
            c->survey = UNKNOWN;
        /* Where nothing has been paired, a rerun must start from the first survey again. */
        if (c->any_partners)
            output_record(c, (struct record){RECORD_SURVEY, .next_survey = c->survey});
    }
}
