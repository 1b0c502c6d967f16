#include "campaign/pair.h"

#include <stdlib.h>

#include "campaign/evidence.h"
#include "campaign/live.h"
#include "campaign/output.h"
#include "campaign/verdicts.h"

static struct pair_record describe(const struct campaign *c, const struct pair *pair)
{
    return (struct pair_record){
        .pair = pair->number,
        .round = c->round,
        .a = pair->nodes[0],
        .b = pair->nodes[1],
        .retest = pair->purpose == PURPOSE_RETEST || pair->purpose == PURPOSE_ALONE,
        .alone = pair->purpose == PURPOSE_ALONE,
    };
}

struct pair *pair_plan(struct campaign *c, size_t a, size_t b, enum purpose purpose)
{
    struct pair *pair = xcalloc(1, sizeof *pair);

    *pair = (struct pair){c->first_pair + c->pair_count, {a, b}, purpose};
    *APPEND(c->pairs, c->pair_count) = pair;
    c->any_partners |= a != b;
    c->nodes[a].paired_round = c->nodes[b].paired_round = c->round;
    output_record(c, (struct record){RECORD_PAIR, .pair = describe(c, pair)});
    return pair;
}

struct leg *pair_add_leg(struct pair *pair, struct end *a, struct end *b)
{
    struct leg *leg = APPEND(pair->legs, pair->leg_count);

    leg->ends[0] = a;
    leg->ends[1] = b;
    return leg;
}

void pair_free(struct pair *pair)
{
    if (!pair)
        return;
    for (size_t i = 0; i < pair->leg_count; i++) {
        trial_free(pair->legs[i].trial);
        free(pair->legs[i].problem);
    }
    free(pair->legs);
    free(pair->job.lanes);
    free(pair->job_legs);
    free(pair);
}

bool leg_passed(const struct pair *pair, const struct leg *leg)
{
    if (pair->purpose == PURPOSE_SURVEY || pair->purpose == PURPOSE_LOOPBACK || !leg->trial)
        return leg->state == LEG_PASSED;
    return leg->pass.round && leg->state <= LEG_FAILED && leg->trial->trouble != TROUBLE_CORRUPT &&
           trial_is_answered_by(leg->trial, leg->pass.load);
}

static void settle_alone(const struct leg *leg)
{
    struct end *end = leg->ends[0];
    const struct trial *loaded = end_slow_trial(end);
    int place = rated_place(loaded->test);

    if (leg->pass.round) {
        end->alone_gbps = place == UNKNOWN ? 0 : leg->pass.gbps[place];
        end->alone = place == UNKNOWN || end->alone_gbps > loaded->gbps * SAME_FIGURE
                         ? MEASUREMENT_PASS
                         : MEASUREMENT_FAIL;
    } else if (leg->trial && leg->trial->trouble == TROUBLE_SLOW &&
               !(leg->trial->gbps * SAME_FIGURE < loaded->gbps)) {
        end->alone_gbps = (float)leg->trial->gbps;
        end->alone = MEASUREMENT_FAIL;
    }
}

static void hand_over_evidence(struct campaign *c, struct pair *pair)
{
    for (size_t i = 0; i < pair->leg_count; i++) {
        struct leg *leg = &pair->legs[i];
        bool passed = leg_passed(pair, leg);

        if (pair->purpose == PURPOSE_ALONE) {
            settle_alone(leg);
            continue;
        }
        if (leg->trial)
            evidence_add_trial(c, leg->trial);
        leg->trial = NULL;
        if (passed)
            evidence_add_pass(c, leg->ends, leg->pass);
    }
}

/* Other partners stand in for one that drops out; what they leave unmeasured shows by itself. */
static bool lost_only_a_partner(const struct campaign *c, const struct pair *pair)
{
    for (int side = 0; side < 2; side++)
        if (node_is_partner(c, pair->nodes[side]) && !node_can_pair(&c->nodes[pair->nodes[side]]))
            return true;
    return node_is_partner(c, pair->nodes[0]) && node_is_partner(c, pair->nodes[1]);
}

void pair_end(struct campaign *c, struct pair *pair, const char *unfinished)
{
    struct pair_record record = describe(c, pair);

    record.reason = unfinished;
    soak_break_off(pair);
    if (!unfinished)
        grade_pair(c, pair, &record);
    output_record(c, (struct record){RECORD_PAIR_END, .pair = record});
    c->incomplete |= record.status == PAIR_UNFINISHED && !lost_only_a_partner(c, pair);
    if (pair->purpose == PURPOSE_LOOPBACK)
        loopback_conclude(c, pair);
    else
        hand_over_evidence(c, pair);
    /* Should the campaign be killed before the round ends, a rerun can leave these two out. */
    for (int side = 0; side < 2 && record.status == PAIR_PASS; side++)
        if (evidence_weigh_unblemished(c, pair->nodes[side]))
            status_update_node(c, pair->nodes[side]);
    c->pairs[pair->number - c->first_pair] = NULL;
    pair_free(pair);
}

static void begin_attempt(struct campaign *c, struct pair *pair)
{
    struct strings *rails = arena_list(c->arena), *excluded = arena_list(c->arena);

    for (size_t i = 0; i < pair->leg_count; i++) {
        const struct leg *leg = &pair->legs[i];

        if (leg_is_rdma(c, leg) && (leg->due || leg->excluded))
            strings_add(leg->due ? rails : excluded, end_label(c, leg->ends[0]));
    }
    pair->attempt++;
    pair->deadline_ms = c->now_ms + c->settings->timeout_ms;
    soak_begin(c, pair);
    output_record(c, (struct record){RECORD_ATTEMPT,
                                     .attempt = {pair->number, pair->attempt, rails, excluded}});
}

/* Why the pair cannot go on, if one of its nodes is gone. */
static const char *loss_of(struct campaign *c, const struct pair *pair)
{
    for (int side = 0; side < 2; side++)
        if (c->nodes[pair->nodes[side]].state != NODE_PRESENT)
            return arena_text(c->arena, "%s was lost", node_id(c, pair->nodes[side]));
    return NULL;
}

static bool go_on(struct campaign *c, struct pair *pair)
{
    const char *loss = loss_of(c, pair);

    while (!loss) {
        if (pair->attempt && jobs_issue(c, pair))
            return true;
        if (!attempts_choose(c, pair))
            break;
        begin_attempt(c, pair);
    }
    pair_end(c, pair, loss);
    return false;
}

bool pair_start(struct campaign *c, struct pair *pair)
{
    return go_on(c, pair);
}

/* Why the pair must not go on, if the look before its job has found a node in use. */
static const char *use_of(struct campaign *c, const struct pair *pair,
                          const struct job_result *result)
{
    const char *why = NULL;

    for (int side = 0; pair->job.look && side < 1 + (pair->purpose != PURPOSE_LOOPBACK); side++) {
        if (!others_take_usage(c, pair->nodes[side], &result->usage[side]))
            continue;
        why = arena_text(c->arena, "%s is in use", node_id(c, pair->nodes[side]));
        for (size_t i = 0; i < pair->leg_count; i++) /* The job may be why they failed. */
            pair->legs[i].ends[side]->out |= pair->legs[i].trial != NULL;
    }
    return why;
}

/* One failure of a program convicts nobody, so its job is run once more. */
static bool repeat_after_crash(struct campaign *c, struct pair *pair, struct job_result result)
{
    bool crashed = false;

    for (size_t i = 0; i < result.sample_count; i++)
        crashed |= result.samples[i].outcome == OUTCOME_TOOL;
    if (!crashed || pair->repeated >> pair->job.check & 1)
        return false;
    pair->repeated |= 1u << pair->job.check;
    result.broken = "a program failed, and the check was run again";
    samples_judge(c, pair, &result);
    for (size_t i = 0; i < pair->job.lane_count; i++)
        pair->job_legs[i]->due = true;
    return true;
}

bool pair_take_result(struct campaign *c, struct pair *pair, const struct job_result *result)
{
    const char *loss = loss_of(c, pair), *use = loss ? NULL : use_of(c, pair, result);
    struct job_result seen = *result;

    if (use) {
        pair_end(c, pair, use);
        return false;
    }
    /* What fails while a node is going down says nothing about its rails, or its partner's. */
    if (loss)
        seen.broken = loss;
    for (size_t i = 0; i < result->notes.count; i++)
        output_note(c, "%s", result->notes.items[i]);
    if (!seen.broken && repeat_after_crash(c, pair, seen))
        return go_on(c, pair);
    samples_judge(c, pair, &seen);

    if (!loss && !result->broken) {
        symptoms_judge(c, pair, result);
        soak_go_on(c, pair);
        return go_on(c, pair);
    }
    for (int side = 0; !loss && side < 2; side++)
        symptoms_count_broken(c, pair, result, side);
    pair_end(c, pair, loss ? loss : result->broken);
    return false;
}
