#include "campaign/evidence.h"
#include "campaign/fleet.h"

enum {
    NEIGHBOURS = 3
};

static bool can_answer(const struct campaign *c, const struct end *end, const struct end *other)
{
    const struct node *node = other ? &c->nodes[other->node] : NULL;

    if (!node || node->state != NODE_PRESENT || other->out || other->stuck)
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

/* The nearest on one side that can answer, unless the end has failed with it or a nearer one. */
static const struct end *untried_neighbour(const struct campaign *c, const struct end *end,
                                           bool after)
{
    for (size_t step = 1; step <= NEIGHBOURS; step++) {
        size_t home = c->nodes[end->node].place, place = after ? home + step : home - step;
        const struct end *other =
            place < c->node_count ? lanes_end_of(&c->nodes[c->order[place]], end->lane) : NULL;

        if (other && evidence_failed_with(c, end, other))
            return NULL;
        if (can_answer(c, end, other))
            return other;
    }
    return NULL;
}

const struct end *anchor_untried(const struct campaign *c, const struct end *end)
{
    const struct node *node = &c->nodes[end->node];
    const struct pass *last = &end->passes[0];
    const struct end *found;

    if (node->group != NONE || end->exhausted)
        return NULL;
    if (last->round && trial_is_answered_by(end_last_trial(end), last->load))
        return can_answer(c, end, last->partner) && !evidence_failed_with(c, end, last->partner)
                   ? last->partner
                   : NULL;
    found = untried_neighbour(c, end, false);
    return found ? found : untried_neighbour(c, end, true);
}
