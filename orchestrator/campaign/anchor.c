#include "campaign/evidence.h"
#include "campaign/fleet.h"

static bool can_answer(const struct campaign *c, const struct end *other)
{
    return other && !other->out && !other->stuck && c->nodes[other->node].state == NODE_PRESENT;
}

const struct end *anchor_untried(const struct campaign *c, const struct end *end)
{
    const struct node *node = &c->nodes[end->node];
    const struct pass *last = &end->passes[0];
    const struct end *found = NULL;

    if (node->group != NONE || end->exhausted)
        return NULL;
    if (last->round && trial_is_answered_by(end_last_trial(end), last->load))
        return can_answer(c, last->partner) && !evidence_failed_with(c, end, last->partner)
                   ? last->partner
                   : NULL;
    /* Switches mostly hold an even number of nodes, which makes this neighbour the safer one. */
    for (size_t turn = 0; turn < 2; turn++) {
        size_t place = (node->place + turn) % 2 ? node->place - 1 : node->place + 1;
        const struct end *other =
            place < c->node_count ? lanes_end_of(&c->nodes[c->order[place]], end->lane) : NULL;

        if (other && evidence_failed_with(c, end, other))
            return NULL;
        if (!found && can_answer(c, other))
            found = other;
    }
    return found;
}
