#include "campaign/evidence.h"
#include "campaign/fleet/exclusions.h"
#include "campaign/rounds.h"

/* Limits that make every campaign end. */
enum {
    COVER_TRIES = 4,
    RETEST_TRIES = 8,
    REMATCHES = 16,
    ALONE_TRIES = 2,
};

static bool is_clear(const struct end *end)
{
    return end->standing == STANDING_CLEAR;
}

bool needs_are_met(const struct campaign *c, size_t place)
{
    return c->settings->rails > 0 &&
           (int)node_count_rails(c, place, is_clear) >=
               exclusions_rails_needed(c->fleet, place, NONE, node_count_rails(c, place, NULL));
}

bool needs_measuring(const struct campaign *c, const struct end *end)
{
    return !node_is_spare(c, end->node) &&
           (end_is_owed(c, end) || !(end_is_rdma(c, end) && needs_are_met(c, end->node)));
}

/* With one rail moving there was no other load to take away. */
static bool was_slow_among_others(const struct end *end)
{
    uint64_t load = end_slow_trial(end)->load;

    return end->trouble == TROUBLE_SLOW && (load & (load - 1));
}

enum need needs_of(const struct campaign *c, const struct end *end)
{
    switch (end->standing) {
    case STANDING_UNMEASURED:
        return end->tries < COVER_TRIES && needs_measuring(c, end) ? NEED_COVER : NEED_NONE;
    case STANDING_SUSPECT:
        return end->tries < RETEST_TRIES ? NEED_RETEST : NEED_NONE;
    case STANDING_CONVICTED:
        return !end->alone && end->alone_tries < ALONE_TRIES && was_slow_among_others(end)
                   ? NEED_ALONE
                   : NEED_NONE;
    default:
        return NEED_NONE;
    }
}

bool needs_rematch(const struct campaign *c, const struct trial *trial)
{
    int met = 0;

    for (const struct trial *t = end_last_trial_with(trial->ends[0], trial->ends[1]); t;
         t = t->earlier)
        met += !t->recovered;
    for (int side = 0; side < 2; side++) {
        const struct end *end = trial->ends[side];

        if (end->standing != STANDING_CLEAR || evidence_is_open(c, trial, end))
            return false;
    }
    return trial->account == ACCOUNT_NONE && !trial->recovered && met <= REMATCHES;
}

bool needs_node_is_free(const struct campaign *c, size_t place)
{
    return node_can_pair(&c->nodes[place]) && c->nodes[place].paired_round != c->round;
}
