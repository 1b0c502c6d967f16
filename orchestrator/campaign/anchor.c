#include "campaign/evidence.h"
#include "campaign/lanes.h"

static bool can_answer(const struct campaign *c, const struct end *end, const struct end *other)
{
    const struct node *node = &c->nodes[other->node];

    if (node->state != NODE_PRESENT || other->out || other->stuck)
        return false;
    /* A bottleneck shows only with a partner that can load all the rails that share it. */
    for (size_t i = 0; end->trouble == TROUBLE_SLOW && i < c->nodes[end->node].end_count; i++) {
        const struct end *own = &c->nodes[end->node].ends[i];

        if (end_is_rdma(c, own) && own != end &&
            rail_bit(end_lane(c, own)->rail) & end_slow_trial(end)->crowd &&
            !end_may_carry(lanes_end_of(node, own->lane)))
            return false;
    }
    return true;
}

/* One failure may be chance, and must not stand in for the test. */
static bool has_struck_with(const struct campaign *c, const struct end *end,
                            const struct end *other)
{
    return evidence_failures_with(c, end, other) > 1;
}

/*
 * Those on one side that can answer, unless the end has failed with one there. One that is in use
 * counts too, since it may be all that the end's switch has; but at the inventory's edge that
 * switch reaches to the other side.
 */
static struct anchors untried_neighbours(const struct campaign *c, const struct end *end,
                                         bool after)
{
    struct anchors found = {0};
    size_t home = c->nodes[end->node].place;
    bool at_edge = (after ? c->node_count - 1 - home : home) < COUNT_OF(found.ends);

    for (size_t step = 1; step <= COUNT_OF(found.ends); step++) {
        size_t place = after ? home + step : home - step;
        const struct end *other = place < c->node_count
                                      ? lanes_end_of(&c->nodes[c->fleet->order[place]], end->lane)
                                      : NULL;

        if (!other)
            continue;
        if (has_struck_with(c, end, other))
            return (struct anchors){0};
        if (can_answer(c, end, other) && (!at_edge || node_can_pair(&c->nodes[other->node])) &&
            (!evidence_failures_with(c, end, other) || c->settings->attempts == 1))
            found.ends[found.count++] = other;
    }
    return found;
}

struct anchors anchors_untried(const struct campaign *c, const struct end *end)
{
    const struct pass *last = &end->passes[0];
    struct anchors before;

    if (c->nodes[end->node].group != NONE)
        return (struct anchors){0};
    if (last->round && has_struck_with(c, end, last->partner))
        return (struct anchors){0};
    if (last->round && trial_is_answered_by(end_last_trial(end), last->load) &&
        can_answer(c, end, last->partner) && node_can_pair(&c->nodes[last->partner->node]))
        return (struct anchors){{last->partner}, 1};
    before = untried_neighbours(c, end, false);
    return before.count ? before : untried_neighbours(c, end, true);
}
