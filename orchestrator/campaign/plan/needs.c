#include "campaign/plan/needs.h"

#include "campaign/fleet/exclusions.h"

/* Limits that make every campaign end. */
enum {
    COVER_TRIES = 4,
    BETTER_TRIES = 3,
    ALONE_TRIES = 3,
    EXCUSED_FAILURES_MAX = 4,
};

bool needs_are_met(const struct evidence *e, size_t node)
{
    return e->settings->rails > 0 &&
           (int)node_count_rails(e, node, end_is_clear) >=
               exclusions_rails_needed(e->fleet, node, NONE, node_count_rails(e, node, NULL));
}

bool needs_measuring(const struct evidence *e, const struct end *end)
{
    return !node_is_spare(e, end->node) &&
           (!end_is_rdma(e, end) || end_port(e, end)->owed || !needs_are_met(e, end->node));
}

bool needs_faster_partner(const struct end *end)
{
    return end->verdict.passed & ~end->verdict.reached;
}

static bool has_carried(const struct end *end)
{
    return end_is_undecided(end) && end->verdict.passed & ASPECT_DEAD;
}

bool needs_heavier_load(const struct evidence *e, const struct end *end)
{
    return e->settings->rails <= 0 && end_is_rdma(e, end) &&
           (end->verdict.reached & ~end->verdict.proved ||
            (size_t)(end->verdict.heaviest & UINT8_MAX) <
                node_count_rails(e, end->node, has_carried));
}

const struct result *needs_slow_result(const struct end *end)
{
    for (size_t i = end->result_count; i; i--)
        if (end->results[i - 1]->open[result_side(end->results[i - 1], end)] & ASPECTS_SLOW)
            return end->results[i - 1];
    return NULL;
}

/* More tests under other people's traffic would say no more. */
static bool is_always_congested(const struct end *end)
{
    size_t count = 0;

    for (size_t i = end->result_count;
         i && end->results[i - 1]->failed &&
         !(end->results[i - 1]->failed & ~end->results[i - 1]->excused);
         i--)
        count++;
    return count >= EXCUSED_FAILURES_MAX;
}

/* With one rail moving there was no other load to take away. */
static bool was_slow_among_others(const struct evidence *e, const struct end *end)
{
    const struct result *slow = end->verdict.trouble == TROUBLE_SLOW && !end->verdict.now_and_then
                                    ? needs_slow_result(end)
                                    : NULL;

    return slow && slow->load > 1 && end_is_rdma(e, end) &&
           !(slow->soak && !(end->verdict.failed & ASPECTS_SLOW & ~end->verdict.passed));
}

enum need needs_of(const struct plan *plan, const struct end *end)
{
    const struct end_plan *tries = plan_of_end(plan, end);
    const struct evidence *e = plan->e;

    switch (end->verdict.standing) {
    case STANDING_UNMEASURED:
        return tries->covers < COVER_TRIES && needs_measuring(e, end) ? NEED_COVER : NEED_NONE;
    case STANDING_CLEAR:
        return tries->betters < BETTER_TRIES && !node_is_spare(e, end->node) &&
                       (end->verdict.wants_neighbour || needs_faster_partner(end) ||
                        needs_heavier_load(e, end))
                   ? NEED_BETTER
                   : NEED_NONE;
    case STANDING_SUSPECT:
        return tries->retests < RETESTS_MAX && !is_always_congested(end) ? NEED_RETEST : NEED_NONE;
    case STANDING_CONVICTED:
        return !end->alone && tries->alones < ALONE_TRIES && was_slow_among_others(e, end)
                   ? NEED_ALONE
                   : NEED_NONE;
    default:
        return NEED_NONE;
    }
}
