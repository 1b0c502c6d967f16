#include "campaign/rounds.h"

#include "campaign/evidence/evidence.h"
#include "campaign/evidence/symptoms.h"
#include "campaign/findings/findings.h"
#include "campaign/findings/incidents.h"
#include "campaign/findings/statuses.h"
#include "campaign/plan/attempts.h"
#include "campaign/plan/jobs.h"

enum {
    STRAGGLERS_ONE_IN = 16,
    STRAGGLERS_WAIT_MS = 1000,
};

/* Other partners stand in for one that drops out; what they leave unmeasured shows by itself. */
static bool lost_only_a_partner(const struct evidence *e, const struct pair *pair)
{
    for (int side = 0; side < 2; side++)
        if (node_is_partner(e, pair->nodes[side]) && !node_can_pair(&e->nodes[pair->nodes[side]]))
            return true;
    return node_is_partner(e, pair->nodes[0]) && node_is_partner(e, pair->nodes[1]);
}

/* `unfinished` is why it could not go on, or NULL when it has run its course. */
static void end_pair(struct rounds *r, struct pair *pair, const char *unfinished)
{
    struct pair_record record = plan_describe(pair);

    record.reason = unfinished;
    if (!unfinished)
        attempts_grade(r->plan, pair, &record);
    output_record(r->e->out, (struct record){RECORD_PAIR_END, .pair = record});
    r->findings->incomplete |= record.status == PAIR_UNFINISHED && !lost_only_a_partner(r->e, pair);
    if (pair->purpose == PURPOSE_LOOPBACK)
        incidents_file_loopback(r->findings, pair);
    /* Should the campaign be killed before the round ends, a rerun can leave these two out. */
    for (int side = 0; side < 2 && record.status == PAIR_PASS; side++)
        if (evidence_weigh_sound_node(r->e, pair->nodes[side]))
            statuses_update_node(r->findings, pair->nodes[side]);
    evidence_end_pair(r->e, pair->nodes[0]);
    plan_release(r->plan, pair);
}

/* Why the pair cannot go on, if one of its nodes is gone. */
static const char *loss_of(const struct evidence *e, const struct pair *pair)
{
    for (int side = 0; side < 2; side++)
        if (e->nodes[pair->nodes[side]].presence != NODE_PRESENT)
            return arena_text(e->out->arena, "%s was lost", node_id(e, pair->nodes[side]));
    return NULL;
}

/* The same if the look before its job has found a node in use. */
static const char *use_of(struct evidence *e, const struct pair *pair,
                          const struct job_result *result)
{
    const char *why = NULL;

    for (int side = 0; pair->job.look && side < 1 + (pair->nodes[0] != pair->nodes[1]); side++)
        if (symptoms_take_usage(e, pair->nodes[side], &result->usage[side]))
            why = arena_text(e->out->arena, "%s is in use", node_id(e, pair->nodes[side]));
    return why;
}

/* Returns whether the pair has a job out. If not, it has been ended. */
static bool go_on(struct rounds *r, struct pair *pair)
{
    const char *loss = loss_of(r->e, pair);

    while (!loss) {
        if (pair->attempt && jobs_issue(r->plan, pair))
            return true;
        if (!attempts_begin(r->plan, pair))
            break;
    }
    end_pair(r, pair, loss);
    return false;
}

bool rounds_begin(struct rounds *r)
{
    if (!plan_round_size(r->plan))
        return false;
    r->round_size = plan_round_size(r->plan);
    r->nearly_over_ms = 0;
    r->plan->round_start = r->plan->pair_count;
    r->plan->round++;
    findings_draw(r->findings);
    return true;
}

bool rounds_go_on(struct rounds *r, bool may_leave_stragglers)
{
    struct plan *plan = r->plan;

    while (r->started < plan->pair_count && r->running < settings_most_pairs(plan->settings))
        r->running += go_on(r, plan->pairs[r->started++]);
    if (!r->running)
        return true;
    if (!may_leave_stragglers || r->started < plan->pair_count ||
        r->running * STRAGGLERS_ONE_IN > r->round_size)
        return false;
    r->nearly_over_ms = r->nearly_over_ms ? r->nearly_over_ms : plan->now_ms;
    return plan->now_ms - r->nearly_over_ms >= STRAGGLERS_WAIT_MS;
}

/* Returns why the pair cannot go on, or NULL. */
static const char *take_result(struct rounds *r, struct pair *pair, struct job_result result)
{
    const char *loss = loss_of(r->e, pair), *use = loss ? NULL : use_of(r->e, pair, &result);
    bool again;

    if (use)
        return use;
    again = !loss && !result.broken && jobs_repeat_after_crash(pair, &result);
    /* What fails while a node is going down says nothing about its rails, or its partner's. */
    if (loss || again)
        result.broken = again ? "a program failed, and the check was run again" : loss;
    for (size_t i = 0; i < result.notes.count; i++)
        output_note(r->e->out, "%s", result.notes.items[i]);
    evidence_take(r->e, jobs_batch(r->plan, pair), &result);
    jobs_finish(r->plan, pair);
    if (result.broken && !loss && !again)
        symptoms_take_broken(r->e, &pair->job, &result);
    return again ? NULL : result.broken;
}

void rounds_take_result(struct rounds *r, const struct job_result *result)
{
    struct pair *pair = r->plan->pairs[result->pair];
    const char *unfinished = take_result(r, pair, *result);

    incidents_file(r->findings);
    r->e->incident_count = 0;
    if (unfinished)
        end_pair(r, pair, unfinished);
    if (unfinished || !go_on(r, pair))
        r->running--;
}

void rounds_stop(struct rounds *r, const char *reason, const struct job_result *const *cut_short,
                 size_t count)
{
    for (size_t i = 0; i < count; i++)
        evidence_take(r->e, jobs_batch(r->plan, r->plan->pairs[cut_short[i]->pair]), cut_short[i]);
    for (size_t i = 0; i < r->plan->pair_count; i++)
        if (r->plan->pairs[i])
            end_pair(r, r->plan->pairs[i], reason);
}
