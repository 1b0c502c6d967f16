/* The rounds that look for failures, as against those that follow one up. */
#include <stdlib.h>

#include "campaign/output.h"
#include "campaign/pairing.h"

static struct line free_nodes(const struct campaign *c, size_t fabric, bool by_group)
{
    struct line line = {xcalloc(c->node_count, sizeof *line.nodes), 0};

    for (size_t i = 0; i < c->node_count; i++) {
        size_t node = by_group ? c->fleet->order[i] : i;

        if (c->nodes[node].fabric == fabric && needs_node_is_free(c, node))
            line.nodes[line.count++] = node;
    }
    return line;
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
        return c->settings->max_crossing > 0 && c->fleet->group_count > 1 ? 2 : 1;
    if (pairing == PAIRING_ACROSS)
        return 1;
    return c->node_count > 2 ? 2 : 1;
}

static void note_pairing(struct campaign *c)
{
    if (c->settings->pairing == PAIRING_WITHIN && c->fleet->group_count == 0)
        output_note(c, "--pairing within: no switch groups are known, so neighbours were paired");
}

static void plan_survey(struct campaign *c, size_t fabric, int survey)
{
    enum pairing pairing = c->settings->pairing;
    bool across = pairing == PAIRING_ACROSS || survey > 0;
    struct line line = free_nodes(c, fabric, across || pairing == PAIRING_WITHIN);

    if (has_partners(c, line) && pairing != PAIRING_ALL)
        pairing_with_partners(c, line, survey == 0, across);
    else if (survey == 0 && line.count == 1 && !has_partners(c, line))
        loopback_plan(c, line.nodes[0]);
    else if (pairing == PAIRING_ALL)
        pairing_in_turn(c, (size_t)survey);
    else if (survey > 0 && line.count == 3 && pairing != PAIRING_WITHIN)
        pairing_third_way(c, line);
    else if (across && (line.count > 2 || survey == 0))
        pairing_across(c, line);
    else if (!across && pairing == PAIRING_RANDOM)
        pairing_random(c, line);
    else if (!across)
        pairing_neighbours(c, line, pairing == PAIRING_WITHIN);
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
        for (size_t fabric = 0; fabric < c->fleet->fabric_count; fabric++)
            plan_survey(c, fabric, c->survey);
        if (++c->survey >= count_surveys(c))
            c->survey = UNKNOWN;
        /* Where nothing has been paired, a rerun must start from the first survey again. */
        if (c->any_partners)
            output_record(c, (struct record){RECORD_SURVEY, .next_survey = c->survey});
    }
}
