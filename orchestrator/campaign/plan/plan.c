#include "campaign/plan/plan.h"

#include <stdlib.h>

struct plan *plan_create(const struct evidence *e)
{
    const struct roster *roster = e->fleet->roster;
    struct plan *plan = xcalloc(1, sizeof *plan);

    *plan =
        (struct plan){e,
                      e->settings,
                      e->out,
                      .random = (uint64_t)e->settings->seed,
                      .nodes = xcalloc(e->node_count, sizeof *plan->nodes),
                      .round = 1,
                      .survey = roster->next_survey,
                      .rerun_planned = xcalloc(roster->pair_count, sizeof *plan->rerun_planned)};
    for (size_t i = 0; i < e->node_count; i++)
        plan->nodes[i].ends = xcalloc(e->nodes[i].end_count, sizeof(struct end_plan));
    return plan;
}

void plan_destroy(struct plan *plan)
{
    if (!plan)
        return;
    for (size_t i = 0; i < plan->pair_count; i++)
        if (plan->pairs[i])
            plan_release(plan, plan->pairs[i]);
    for (size_t i = 0; i < plan->e->node_count; i++)
        free(plan->nodes[i].ends);
    free(plan->nodes);
    free(plan->rerun_planned);
    free(plan->pairs);
    free(plan);
}

struct pair_record plan_describe(const struct pair *pair)
{
    bool experiment = pair->purpose == PURPOSE_ALONE || pair->purpose == PURPOSE_LIMIT;

    return (struct pair_record){pair->number,
                                pair->round,
                                pair->nodes[0],
                                pair->nodes[1],
                                .retest = experiment || pair->purpose == PURPOSE_RETEST,
                                .alone = experiment};
}

struct pair *plan_pair(struct plan *plan, size_t a, size_t b, enum purpose purpose)
{
    struct pair *pair = xcalloc(1, sizeof *pair);

    *pair = (struct pair){plan->pair_count, {a, b}, plan->round, purpose};
    *APPEND(plan->pairs, plan->pair_count) = pair;
    plan->any_partners |= a != b;
    plan->nodes[a].paired = plan->nodes[b].paired = true;
    plan->nodes[a].last_round = plan->nodes[b].last_round = plan->round;
    output_record(plan->out, (struct record){RECORD_PAIR, .pair = plan_describe(pair)});
    return pair;
}

struct leg *plan_leg(struct pair *pair, const struct end *a, const struct end *b)
{
    struct leg *leg = APPEND(pair->legs, pair->leg_count);

    leg->ends[0] = a;
    leg->ends[1] = b;
    return leg;
}

void plan_release(struct plan *plan, struct pair *pair)
{
    plan->nodes[pair->nodes[0]].paired = plan->nodes[pair->nodes[1]].paired = false;
    plan->pairs[pair->number] = NULL;
    for (size_t i = 0; i < pair->leg_count; i++)
        free(pair->legs[i].problem);
    free(pair->legs);
    free(pair->job.lanes);
    free(pair->batch.lanes);
    free(pair->job_legs);
    free(pair);
}
