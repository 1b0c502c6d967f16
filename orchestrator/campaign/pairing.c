#include "campaign/pairing.h"

#include <stdlib.h>

#include "common/random.h"

static void swap(size_t *a, size_t *b)
{
    size_t kept = *a;

    *a = *b;
    *b = kept;
}

void line_take_out(struct line *line, size_t at)
{
    for (line->count--; at < line->count; at++)
        line->nodes[at] = line->nodes[at + 1];
}

static bool share_a_group(const struct campaign *c, size_t a, size_t b)
{
    return c->nodes[a].group != NONE && c->nodes[a].group == c->nodes[b].group;
}

void pairing_neighbours(struct campaign *c, struct line line, bool within_groups)
{
    for (size_t i = 0; i + 1 < line.count; i++) {
        if (within_groups && c->nodes[line.nodes[i]].group != c->nodes[line.nodes[i + 1]].group)
            continue;
        legs_plan_survey(c, line.nodes[i], line.nodes[i + 1]);
        i++;
    }
}

void pairing_random(struct campaign *c, struct line line)
{
    for (size_t i = line.count; i > 1; i--)
        swap(&line.nodes[i - 1], &line.nodes[random_below(&c->random, i)]);
    pairing_neighbours(c, line, false);
}

/* The odd one out is from a group that has others to cross for it. */
static void leave_one_out(const struct campaign *c, struct line *line)
{
    size_t out = line->count - 1;

    while (out && c->nodes[line->nodes[out]].group != c->nodes[line->nodes[out - 1]].group)
        out--;
    line_take_out(line, out);
}

size_t pairing_most_crossings(const struct campaign *c)
{
    return c->settings->max_crossing > 0 ? (size_t)c->settings->max_crossing : SIZE_MAX;
}

/* Under --max-crossing, the pairs that leave the most groups not yet left come first. */
static void plan_crossings(struct campaign *c, const size_t *near, const size_t *far, size_t count)
{
    size_t most = pairing_most_crossings(c);
    bool *left = xcalloc(c->fleet->group_count + 1, sizeof *left);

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
void pairing_across(struct campaign *c, struct line line)
{
    size_t half = line.count / 2, *near = line.nodes, *far = line.nodes + half;

    if (line.count % 2)
        leave_one_out(c, &line);
    for (size_t i = 0; c->fleet->group_count && i < half; i++) {
        size_t j = random_below(&c->random, half);

        if (!share_a_group(c, near[i], far[j]) && !share_a_group(c, near[j], far[i]))
            swap(&far[i], &far[j]);
    }
    plan_crossings(c, near, far, half);
}

bool pairing_have_met(const struct campaign *c, size_t a, size_t b)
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
void pairing_third_way(struct campaign *c, struct line line)
{
    for (size_t i = 0, before = c->pair_count; i < 3 && c->pair_count == before; i++)
        if (!pairing_have_met(c, line.nodes[i / 2], line.nodes[i ? 2 : 1]))
            legs_plan_survey(c, line.nodes[i / 2], line.nodes[i ? 2 : 1]);
}

/* A round of a tournament in which all meet all: one seat stays, and the others go round it. */
void pairing_in_turn(struct campaign *c, size_t turn)
{
    size_t ring = c->node_count - 1 + c->node_count % 2;

    for (size_t i = 0; i <= ring / 2; i++) {
        size_t a = (turn + i) % ring, b = i ? (turn + ring - i) % ring : ring;

        if (b < c->node_count && c->nodes[a].fabric == c->nodes[b].fabric &&
            needs_node_is_free(c, a) && needs_node_is_free(c, b))
            legs_plan_survey(c, a < b ? a : b, a < b ? b : a);
    }
}
