/* After each round: the standing of every end, and the account of every trial. */
#include "campaign/tally.h"

enum {
    FLUKES_WEIGHED = 4
};

static void reset(struct campaign *c, struct end *end)
{
    end->standing = end->out               ? STANDING_OUT
                    : end->passes[0].round ? STANDING_CLEAR
                                           : STANDING_UNMEASURED;
    end->stuck = end->on_path = false;
    if (end->trial_count) {
        struct tally tally = tally_accusations(c, end);

        end->stuck = tally.partner_count >= PARTNERS_TO_CONVICT &&
                     tally_is_steady(c->failures_needed, &tally);
        end->trouble = tally_trouble(&tally);
    }
}

static void try_to_convict(struct campaign *c, struct end *end)
{
    size_t needed = PARTNERS_TO_CONVICT - end->exhausted;
    struct tally failed = {0}, corrupt = {0};

    if (end->standing == STANDING_FABRIC || end->standing == STANDING_OUT)
        return;
    for (size_t i = 0; i < end->trial_count; i++) {
        const struct trial *trial = end->trials[i];

        if (!evidence_counts_against(c, trial, end))
            continue;
        if (trial->trouble == TROUBLE_CORRUPT)
            tally_add(&corrupt, trial, end);
        /* One that has carried traffic may be dead with others for reasons of theirs. */
        if (evidence_accuses(c, trial, end) &&
            (trial->trouble != TROUBLE_DEAD || end->trouble != TROUBLE_SLOW || end->exhausted))
            tally_add(&failed, trial, end);
    }
    if (corrupt.partner_count >= needed) {
        end->standing = STANDING_CONVICTED;
        end->trouble = TROUBLE_CORRUPT;
    } else if (failed.partner_count >= needed && evidence_is_steady(c, end) &&
               !anchors_untried(c, end).count) {
        end->standing = STANDING_CONVICTED;
        end->trouble = tally_trouble(&failed);
    }
}

static bool explains(const struct campaign *c, const struct end *end, const struct trial *trial)
{
    if (end->standing == STANDING_OUT || end->standing == STANDING_MOOT)
        return trial->trouble != TROUBLE_CORRUPT;
    if (end->standing != STANDING_CONVICTED && end->standing != STANDING_FABRIC)
        return false;
    if (trial->trouble == TROUBLE_CORRUPT)
        return end->trouble == TROUBLE_CORRUPT;
    return end->trouble == TROUBLE_CORRUPT || trial->rematch || trial->recovered ||
           evidence_is_open(c, trial, end);
}

static bool is_path(const struct campaign *c, const struct trial *trial)
{
    const struct end *a = trial->ends[0], *b = trial->ends[1];
    int flukes;
    struct tally tally = {0};

    for (const struct trial *other = end_last_trial_with(a, b); other; other = other->earlier) {
        if (other->recovered)
            continue;
        if (evidence_is_open(c, other, a) || evidence_is_open(c, other, b))
            return false;
        tally_add(&tally, other, a);
    }
    /* A node that comes and goes will fail a few times running by chance. */
    flukes = c->nodes[a->node].flukes + c->nodes[b->node].flukes;
    return !trial->recovered &&
           tally_is_steady(c->failures_needed +
                               2 * (flukes < FLUKES_WEIGHED ? flukes : FLUKES_WEIGHED),
                           &tally);
}

static void account_for(struct campaign *c, struct trial *trial)
{
    trial->account = ACCOUNT_NONE;
    if (explains(c, trial->ends[0], trial) || explains(c, trial->ends[1], trial)) {
        trial->account = ACCOUNT_END;
        return;
    }
    if (is_path(c, trial)) {
        trial->account = ACCOUNT_PATH;
        trial->ends[0]->on_path = trial->ends[1]->on_path = true;
    }
    for (int side = 0; side < 2; side++)
        if (trial->ends[side]->standing <= STANDING_CLEAR &&
            evidence_accuses(c, trial, trial->ends[side]))
            trial->ends[side]->standing = STANDING_SUSPECT;
}

static void for_each_end(struct campaign *c, void (*visit)(struct campaign *c, struct end *end))
{
    for (size_t n = 0; n < c->node_count; n++)
        for (size_t i = 0; i < c->nodes[n].end_count; i++)
            visit(c, &c->nodes[n].ends[i]);
}

static void account_for_trials(struct campaign *c, bool rdma)
{
    for (size_t i = 0; i < c->trial_count; i++)
        if (end_is_rdma(c, c->trials[i]->ends[0]) == rdma)
            account_for(c, c->trials[i]);
}

/* What fails over a rail whose RDMA fails needs no verdict of its own. */
static void follow_rdma(struct campaign *c, struct end *end)
{
    if (end->rdma && end->rdma->standing != STANDING_CLEAR && !end->out)
        end->standing = STANDING_MOOT;
    if (end_is_rdma(c, end) && end->standing >= STANDING_CONVICTED &&
        !(end->standing == STANDING_CONVICTED && end->trouble == TROUBLE_SLOW))
        c->nodes[end->node].in_service &= ~rail_bit(end_lane(c, end)->rail);
}

void evidence_weigh(struct campaign *c)
{
    areas_clear(c);
    for_each_end(c, reset);
    areas_find_dead(c);
    for_each_end(c, try_to_convict);
    account_for_trials(c, true);
    for_each_end(c, follow_rdma);
    account_for_trials(c, false);
    areas_find_cut_off(c);
}

bool evidence_weigh_unblemished(struct campaign *c, size_t place)
{
    const struct node *node = &c->nodes[place];

    for (size_t i = 0; i < node->end_count; i++)
        if (node->ends[i].trial_count)
            return false;
    for (size_t i = 0; i < node->end_count; i++)
        reset(c, &node->ends[i]);
    for (size_t i = 0; i < node->end_count; i++)
        follow_rdma(c, &node->ends[i]);
    return true;
}
