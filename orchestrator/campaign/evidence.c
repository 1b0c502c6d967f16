#include "campaign/evidence.h"

#include <stdlib.h>

/* What may go wrong by chance: one test, in either direction; and a campaign's false faults. */
#define CHANCE_OF_A_FAILURE 0.02
#define FALSE_FAULTS_ALLOWED 0.0002

enum {
    FAILURES_LEAST = 3,
    FLUKES_WEIGHED = 4,
    ERRATIC_FAILURES_MORE = 4, /* where it is not always the same test that fails */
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
    for (size_t i = 0; i < ends[0]->trial_count; i++) {
        struct trial *trial = ends[0]->trials[i];

        if (trial_partner(trial, ends[0]) != ends[1] || trial->recovered)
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

/* Some of an end's trials, summed up. */
struct tally {
    int failures[TEST_COUNT];
    int attempts;
    const struct end *partners[PARTNERS_TO_CONVICT];
    size_t partner_count; /* different ones, as far as there is room */
    int troubles[TROUBLE_CORRUPT + 1];
};

static void tally_add(struct tally *tally, const struct trial *trial, const struct end *end)
{
    size_t known = 0;

    for (int test = 0; test < TEST_COUNT; test++)
        tally->failures[test] += trial->failures[test];
    tally->attempts += trial->attempts;
    tally->troubles[trial->trouble]++;
    while (known < tally->partner_count && tally->partners[known] != trial_partner(trial, end))
        known++;
    if (known == tally->partner_count && known < COUNT_OF(tally->partners))
        tally->partners[tally->partner_count++] = trial_partner(trial, end);
}

static int tally_most_of_one_test(const struct tally *tally)
{
    int most = 0;

    for (int test = 0; test < TEST_COUNT; test++)
        most = tally->failures[test] > most ? tally->failures[test] : most;
    return most;
}

int evidence_failures_with(const struct campaign *c, const struct end *end, const struct end *other)
{
    struct tally tally = {0};

    for (size_t i = 0; i < end->trial_count; i++)
        if (trial_partner(end->trials[i], end) == other && evidence_is_open(c, end->trials[i], end))
            tally_add(&tally, end->trials[i], end);
    return tally_most_of_one_test(&tally);
}

static bool tally_is_steady(int needed, const struct tally *tally)
{
    return tally_most_of_one_test(tally) >= needed ||
           tally->attempts >= needed + ERRATIC_FAILURES_MORE;
}

/* A rail that is slow may now and then stall, but one that is dead is never merely slow. */
static enum trouble tally_trouble(const struct tally *tally)
{
    if (tally->troubles[TROUBLE_CORRUPT])
        return TROUBLE_CORRUPT;
    return tally->troubles[TROUBLE_SLOW] || !tally->troubles[TROUBLE_DEAD] ? TROUBLE_SLOW
                                                                           : TROUBLE_DEAD;
}

static struct tally tally_accusations(const struct campaign *c, const struct end *end)
{
    struct tally tally = {0};

    for (size_t i = 0; i < end->trial_count; i++)
        if (evidence_accuses(c, end->trials[i], end))
            tally_add(&tally, end->trials[i], end);
    return tally;
}

bool evidence_is_steady(const struct campaign *c, const struct end *end)
{
    struct tally tally = tally_accusations(c, end);

    return tally_is_steady(c->failures_needed, &tally);
}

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
        /* One that has carried traffic with someone may be dead with others for their own reasons.
         */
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

    for (size_t i = 0; i < a->trial_count; i++) {
        const struct trial *other = a->trials[i];

        if (trial_partner(other, a) != b || other->recovered)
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
