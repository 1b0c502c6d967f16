/* The surveys under --partners. */
#include <stdlib.h>

#include "campaign/pairing.h"

/* The place of a partner that the node has not met: `across` the spine or not, given a choice. */
static size_t choose_partner(const struct campaign *c, struct line partners, size_t node,
                             bool across, bool may_cross)
{
    size_t any = NONE;

    for (size_t i = 0; i < partners.count; i++) {
        size_t partner = partners.nodes[i];
        bool crosses = nodes_cross(c, node, partner);
        bool best = !c->fleet->group_count || crosses == (across && may_cross);

        if ((!best && any != NONE) || (crosses && !may_cross) || pairing_have_met(c, node, partner))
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
                                !across || crossings < pairing_most_crossings(c));
        if (at == NONE) {
            judged->nodes[judged->count++] = node;
            continue;
        }
        crossings += nodes_cross(c, node, partners->nodes[at]);
        legs_plan_survey(c, node, partners->nodes[at]);
        line_take_out(partners, at);
    }
}

/*
 * Each node that is judged meets a partner, as long as they last. In the first survey two partners
 * meet each other, since a node that is in every pair would be its own median.
 */
void pairing_with_partners(struct campaign *c, struct line line, bool first, bool across)
{
    struct line partners = split_off_partners(c, &line);
    bool reference = first && line.count && partners.count >= 2;

    hand_out_partners(c, &line, &partners, across, reference ? 2 : 0);
    if (reference)
        legs_plan_survey(c, partners.nodes[0], partners.nodes[1]);
    else if (!first && line.count > 1)
        pairing_across(c, line);
    free(partners.nodes);
}
