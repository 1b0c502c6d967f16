#include "campaign/evidence.h"

#include <stdlib.h>

/* What may go wrong by chance: one test, in either direction; and a campaign's false faults. */
#define CHANCE_OF_A_FAILURE 0.02
#define FALSE_FAULTS_ALLOWED 0.0002

enum {
    FAILURES_LEAST = 3
};

void evidence_calibrate(struct campaign *c)
{
    double false_faults = 0;

    for (size_t i = 0; i < c->node_count; i++)
        false_faults += (double)c->nodes[i].end_count;
    for (c->failures_needed = 0;
         c->failures_needed < FAILURES_LEAST || false_faults > FALSE_FAULTS_ALLOWED;
         c->failures_needed++)
        false_faults *= CHANCE_OF_A_FAILURE;
}

void trial_free(struct trial *trial)
{
    if (!trial)
        return;
    free(trial->error);
    free(trial->logs[0]);
    free(trial->logs[1]);
    free(trial);
}

void evidence_add_trial(struct campaign *c, struct trial *trial)
{
    trial->earlier = end_last_trial_with(trial->ends[0], trial->ends[1]);
    *APPEND(c->trials, c->trial_count) = trial;
    for (int side = 0; side < 2; side++)
        *APPEND(trial->ends[side]->trials, trial->ends[side]->trial_count) = trial;
}

static uint32_t *crossings_of(const struct campaign *c, const struct end *end)
{
    return &c->crossings[c->nodes[end->node].group * c->lane_count + end->lane];
}

void evidence_add_pass(struct campaign *c, struct end *const ends[2], struct pass pass)
{
    for (int side = 0; side < 2; side++) {
        struct end *end = ends[side];

        pass.partner = ends[!side];
        /* What the pass before this one cleared stays cleared, as it can no longer be withdrawn. */
        for (size_t i = 0; i < end->trial_count; i++)
            end->trials[i]->cleared[trial_side(end->trials[i], end)] =
                !evidence_is_open(c, end->trials[i], end);
        end->passes[1] = end->passes[0];
        end->passes[0] = pass;
        end->tries = 0;
        end->exhausted = false;
        if (nodes_cross(c, end->node, pass.partner->node))
            ++*crossings_of(c, end);
    }
    for (struct trial *trial = end_last_trial_with(ends[0], ends[1]); trial;
         trial = trial->earlier) {
        if (trial->recovered)
            continue;
        trial->recovered = true;
        c->nodes[ends[0]->node].flukes++;
        c->nodes[ends[1]->node].flukes++;
    }
}

bool evidence_crossing_is_unproven(const struct campaign *c, const struct end *a,
                                   const struct end *b)
{
    return nodes_cross(c, a->node, b->node) && !(*crossings_of(c, a) && *crossings_of(c, b));
}

bool evidence_is_open(const struct campaign *c, const struct trial *trial, const struct end *end)
{
    const struct pass *passes = end->passes;
    uint64_t lost = ~c->nodes[end->node].in_service;
    bool twice = passes[1].round > trial->round;

    if (trial->rematch)
        return false;
    if (trial->trouble == TROUBLE_CORRUPT) /* Wrong bytes may be rare, so one pass says little. */
        return !twice;
    if (trial->cleared[trial_side(trial, end)])
        return false;
    /* The same lighter load twice is the most that its partners can give. */
    return (passes[0].round <= trial->round && !trial->recovered) ||
           !(trial_is_answered_by(trial, passes[0].load | lost) ||
             (twice && passes[0].load == passes[1].load));
}

bool evidence_accuses(const struct campaign *c, const struct trial *trial, const struct end *end)
{
    return evidence_is_open(c, trial, end) &&
           !(trial->witness == trial_side(trial, end) &&
             evidence_is_open(c, trial, trial_partner(trial, end)));
}

/* One that is merely slow with others still shows that it carries traffic, and the right bytes. */
static bool does_better_elsewhere(const struct end *partner, const struct trial *trial)
{
    for (size_t i = 0; i < partner->trial_count && trial->trouble != TROUBLE_SLOW; i++) {
        const struct trial *other = partner->trials[i];

        if (trial_partner(other, partner) != trial_partner(trial, partner) &&
            other->trouble != trial->trouble && other->trouble != TROUBLE_DEAD)
            return true;
    }
    return false;
}

bool evidence_counts_against(const struct campaign *c, const struct trial *trial,
                             const struct end *end)
{
    const struct end *partner = trial_partner(trial, end);
    bool stands = trial->trouble == TROUBLE_CORRUPT ? trial->witness != trial_side(trial, end)
                                                    : evidence_accuses(c, trial, end);

    if (!stands || trial->congested || evidence_crossing_is_unproven(c, end, partner))
        return false;
    if (!partner->stuck &&
        (trial->witness == trial_side(trial, partner) || partner->passes[0].round > trial->round))
        return true;
    return end->exhausted && does_better_elsewhere(partner, trial);
}
