#include "campaign/plan/surveys.h"

#include <stdlib.h>

#include "campaign/plan/legs.h"
#include "campaign/plan/pairing.h"

static struct line free_nodes(const struct plan *plan, size_t fabric, bool by_leaf,
                              bool only_missed)
{
    const struct evidence *e = plan->e;
    struct line line = {xcalloc(e->node_count, sizeof *line.nodes), 0};

    for (size_t i = 0; i < e->node_count; i++) {
        size_t node = by_leaf ? e->fleet->order[i] : i;

        if (e->nodes[node].of->fabric == fabric && plan_is_free(plan, node) &&
            (!only_missed || plan->nodes[node].missed_survey))
            line.nodes[line.count++] = node;
    }
    return line;
}

static bool has_partners(const struct plan *plan, struct line line)
{
    for (size_t i = 0; i < line.count; i++)
        if (node_is_partner(plan->e, line.nodes[i]))
            return true;
    return false;
}

static int count_surveys(const struct plan *plan)
{
    enum pairing pairing = plan->settings->pairing;
    size_t nodes = plan->e->node_count;

    if (pairing == PAIRING_ALL)
        return (int)(nodes - 1 + nodes % 2);
    if (pairing == PAIRING_WITHIN)
        return plan->settings->max_crossing > 0 && plan->e->fleet->leaf_count > 1 ? 2 : 1;
    return pairing != PAIRING_ACROSS && nodes > 2 ? 2 : 1;
}

static void plan_survey(struct plan *plan, size_t fabric, int survey)
{
    enum pairing pairing = plan->settings->pairing;
    bool across = pairing == PAIRING_ACROSS || survey > 0;
    struct line line = free_nodes(plan, fabric, across || pairing != PAIRING_RANDOM, false);

    if (has_partners(plan, line) && pairing != PAIRING_ALL)
        pairing_with_partners(plan, line, survey == 0, across);
    else if (survey == 0 && line.count == 1 && !has_partners(plan, line))
        legs_plan_loopback(plan, line.nodes[0]);
    else if (pairing == PAIRING_ALL)
        pairing_in_turn(plan, (size_t)survey);
    else if (survey > 0 && line.count == 3 && pairing != PAIRING_WITHIN)
        pairing_third_way(plan, line);
    else if (across && (line.count > 2 || survey == 0))
        pairing_across(plan, line);
    else if (!across && pairing == PAIRING_RANDOM)
        pairing_random(plan, line);
    else if (!across)
        pairing_neighbours(plan, line, pairing == PAIRING_WITHIN);
    if (pairing == PAIRING_WITHIN && plan->e->fleet->leaf_count == 0)
        output_note(plan->out,
                    "--pairing within: no switch groups are known, so neighbours were paired");
    free(line.nodes);
}

static void plan_rerun(struct plan *plan)
{
    const struct roster *roster = plan->e->fleet->roster;

    for (size_t i = 0; i < roster->pair_count; i++) {
        const struct roster_pair *pair = &roster->pairs[i];

        if (plan->rerun_planned[i] || !plan_is_free(plan, pair->a) || !plan_is_free(plan, pair->b))
            continue;
        plan->rerun_planned[i] = true;
        legs_plan_survey(plan, pair->a, pair->b, false);
    }
}

/* Nodes that were busy when the last survey began cross the spine with each other. */
static void plan_stragglers(struct plan *plan)
{
    for (size_t fabric = 0; fabric < plan->e->fleet->fabric_count; fabric++) {
        struct line line = free_nodes(plan, fabric, true, true);

        for (size_t i = 0; line.count > 1 && i < line.count; i++)
            plan->nodes[line.nodes[i]].missed_survey = false;
        if (line.count > 1)
            pairing_across(plan, line);
        free(line.nodes);
    }
}

bool surveys_may_overlap(const struct plan *plan)
{
    const struct roster *roster = plan->e->fleet->roster;

    return plan->settings->pairing != PAIRING_ALL && plan->settings->max_crossing <= 0 &&
           !roster->pair_count;
}

void surveys_plan_next(struct plan *plan)
{
    size_t before = plan->pair_count;

    plan_rerun(plan);
    if (plan->survey < 0)
        plan_stragglers(plan);
    while (plan->pair_count == before && plan->survey >= 0) {
        for (size_t n = 0; n < plan->e->node_count; n++)
            plan->nodes[n].missed_survey = plan->nodes[n].paired && !node_is_partner(plan->e, n);
        for (size_t fabric = 0; fabric < plan->e->fleet->fabric_count; fabric++)
            plan_survey(plan, fabric, plan->survey);
        if (++plan->survey >= count_surveys(plan))
            plan->survey = UNKNOWN;
        /* Where nothing has been paired, a rerun must start from the first survey again. */
        if (plan->any_partners)
            output_record(plan->out, (struct record){RECORD_SURVEY, .next_survey = plan->survey});
    }
}
