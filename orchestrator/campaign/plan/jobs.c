#include "campaign/plan/jobs.h"

#include <stdlib.h>

#include "campaign/evidence/host_limits.h"
#include "campaign/evidence/networks.h"
#include "campaign/fleet/gids.h"
#include "campaign/plan/needs.h"

enum {
    SOAK_JOB_MS = 60000, /* between two, figures are stored and the nodes are looked at */
    RAILS_TRIED_ALONE = 2,
};

/* A check over a rail waits for that rail's RDMA. Ping runs after a failure too, as evidence. */
static bool can_run(const struct plan *plan, const struct pair *pair, const struct leg *leg)
{
    const struct end *a = leg->ends[0]->rdma, *b = leg->ends[1]->rdma;

    if (!a || !b)
        return true;
    for (const struct leg *rail = pair->legs; rail < pair->legs + pair->leg_count; rail++)
        if (rail->ends[0] == a && rail->state != LANE_UNRUN)
            return rail->state == LANE_PASSED ||
                   (rail->state == LANE_FAILED &&
                    (rail->trouble < TROUBLE_DEAD || pair->purpose == PURPOSE_SURVEY) &&
                    end_lane(plan->e, leg->ends[0])->check == CHECK_PING);
    return end_is_clear(a) && end_is_clear(b);
}

static const char *primary_beside(const struct evidence *e, const struct end *end)
{
    return end->netdev && vnic_address_on(&e->fleet->roster->nodes[end->node].setup.vnic,
                                          end->netdev) == end->address
               ? networks_primary_address(&e->nodes[end->node])
               : NULL;
}

static void add_lane(const struct evidence *e, struct pair *pair, struct leg *leg)
{
    struct job_lane *lane = &pair->job.lanes[pair->job.lane_count];
    const struct fleet_port *ports[2] = {end_port(e, leg->ends[0]), end_port(e, leg->ends[1])};
    int indexes[2] = {UNKNOWN, UNKNOWN};

    *lane = (struct job_lane){.soaking = pair->soak_end_ms && leg->soaking};
    if (ports[0] && ports[1])
        gids_for_pair(e->fleet, ports, indexes);
    for (int side = 0; side < 2; side++)
        lane->ends[side] = (struct job_end){ports[side] ? ports[side]->card : NULL,
                                            ports[side] ? ports[side]->facts : NULL,
                                            indexes[side],
                                            leg->ends[side]->netdev,
                                            leg->ends[side]->address,
                                            primary_beside(e, leg->ends[side])};
    pair->batch.lanes[pair->job.lane_count] = (struct batch_lane){{leg->ends[0], leg->ends[1]}};
    pair->job_legs[pair->job.lane_count++] = leg;
}

static void shape_soak(const struct plan *plan, struct pair *pair)
{
    struct job *job = &pair->job;
    int64_t left_ms = pair->soak_end_ms - plan->now_ms;

    job->soak_ms = left_ms < SOAK_JOB_MS ? (int)left_ms : SOAK_JOB_MS;
    job->deadline_ms = pair->deadline_ms = plan->now_ms + job->soak_ms + plan->settings->timeout_ms;
    job->look = true;
    if (pair->soak_jobs++)
        job->tests = 1u << TEST_READ | 1u << TEST_WRITE;
}

static void shape_job(const struct plan *plan, struct pair *pair)
{
    struct job *job = &pair->job;

    job->tests = check_tests(job->check);
    if (pair->purpose == PURPOSE_ALONE) {
        const struct end *end = pair->job_legs[0]->ends[0];
        const struct result *slow = needs_slow_result(end);
        unsigned aspects = slow ? slow->failed & ASPECTS_SLOW : aspect_of(RATED_WRITE, 0);

        job->tests = 1u << rated_test(CHECK_RDMA, (enum rated)(__builtin_ctz(aspects) / 2));
    } else if (pair->purpose == PURPOSE_LIMIT) {
        job->tests = 1u << TEST_WRITE;
        job->small_buffer = pair->batch.step == STEP_CACHED;
    } else if (pair->soak_end_ms && job->check == CHECK_RDMA) {
        shape_soak(plan, pair);
    }
    if (job->one_way)
        job->tests &= ~(1u << TEST_BOTH_WAYS);
}

bool jobs_issue(struct plan *plan, struct pair *pair)
{
    const struct evidence *e = plan->e;
    bool alone = pair->batch.step == STEP_ALONE;
    struct job *job = &pair->job;

    *job = (struct job){
        .pair = pair->number,
        .nodes = {pair->nodes[0], pair->nodes[1]},
        .facts = {&e->nodes[pair->nodes[0]].of->report->facts,
                  &e->nodes[pair->nodes[1]].of->report->facts},
        .one_way = pair->nodes[0] == pair->nodes[1],
        .lanes = xreallocarray(job->lanes, pair->leg_count, sizeof *job->lanes),
        .deadline_ms = pair->deadline_ms,
        .look = pair->jobs == 0,
    };
    pair->job_legs = xreallocarray(pair->job_legs, pair->leg_count, sizeof(void *));
    pair->batch.lanes =
        xreallocarray(pair->batch.lanes, pair->leg_count, sizeof *pair->batch.lanes);
    for (enum check check = 0; check < CHECK_COUNT && !job->lane_count; check++) {
        job->check = check;
        for (struct leg *leg = pair->legs;
             leg < pair->legs + pair->leg_count && job->lane_count < (alone ? 1 : RDMA_RAILS_MAX);
             leg++) {
            if (!leg->due || end_lane(e, leg->ends[0])->check != check)
                continue;
            leg->due = false;
            if (can_run(plan, pair, leg))
                add_lane(e, pair, leg);
        }
    }
    job->lanes = xreallocarray(job->lanes, job->lane_count, sizeof *job->lanes);
    if (job->lane_count == 0)
        return false;
    shape_job(plan, pair);
    pair->jobs++;
    output_job(plan->out, job);
    return true;
}

struct batch *jobs_batch(const struct plan *plan, struct pair *pair)
{
    struct batch *batch = &pair->batch;

    batch->job = &pair->job;
    batch->purpose = pair->purpose;
    batch->round = pair->round;
    batch->far = pair->far;
    batch->last_attempt =
        pair->purpose == PURPOSE_SURVEY && pair->attempt >= plan->settings->attempts;
    batch->soak_goes_on = pair->job.soak_ms && pair->soak_jobs > 1;
    batch->soak_ends = pair->job.soak_ms && plan->now_ms >= pair->soak_end_ms;
    return batch;
}

static bool holds_up(const struct leg *leg)
{
    return leg->state == LANE_PASSED && !leg->ends[0]->out && !leg->ends[1]->out;
}

static void go_on_soaking(struct pair *pair)
{
    bool more = false;

    for (size_t i = 0; i < pair->job.lane_count; i++)
        more |= !pair->batch.soak_ends && pair->job_legs[i]->soaking && holds_up(pair->job_legs[i]);
    for (size_t i = 0; i < pair->job.lane_count; i++)
        pair->job_legs[i]->due = more && holds_up(pair->job_legs[i]);
    if (!more)
        pair->soak_end_ms = 0;
}

/* All rails together; if they are still held back, a few alone; if those are faster, from the
 * cache. */
static void go_on_experimenting(const struct plan *plan, struct pair *pair)
{
    const struct host_limit *limit = &plan->e->limits[plan->e->nodes[pair->nodes[0]].of->kind];
    size_t alone = 0;

    if (pair->batch.step == STEP_TOGETHER && limit->shares[STEP_TOGETHER] < SOUND_SHARE) {
        pair->batch.step = STEP_ALONE;
        for (struct leg *leg = pair->legs;
             leg < pair->legs + pair->leg_count && alone < RAILS_TRIED_ALONE; leg++)
            alone += leg->due =
                holds_up(leg) &&
                rail_set_has(&limit->slow_together, end_lane(plan->e, leg->ends[0])->rail);
    } else if (pair->batch.step == STEP_ALONE && limit->shares[STEP_ALONE] >= SOUND_SHARE) {
        pair->batch.step = STEP_CACHED;
        for (struct leg *leg = pair->legs; leg < pair->legs + pair->leg_count; leg++)
            leg->due = holds_up(leg);
    }
}

/* Slow rails that are each fast alone are then run together, without the rails that are sound. */
static void go_on_alone(struct pair *pair)
{
    size_t fast = 0;

    for (const struct leg *leg = pair->legs; leg < pair->legs + pair->leg_count; leg++) {
        if (leg->due)
            return;
        fast += leg->ends[0]->alone == MEASUREMENT_PASS;
    }
    pair->batch.step = STEP_TOGETHER;
    for (struct leg *leg = pair->legs; fast > 1 && leg < pair->legs + pair->leg_count; leg++)
        leg->due = leg->ends[0]->alone == MEASUREMENT_PASS;
}

void jobs_finish(const struct plan *plan, struct pair *pair)
{
    for (size_t i = 0; i < pair->job.lane_count; i++) {
        const struct batch_lane *lane = &pair->batch.lanes[i];
        struct leg *leg = pair->job_legs[i];

        if (lane->state == LANE_UNRUN)
            continue;
        leg->state = lane->state;
        leg->result = lane->result;
        if (lane->state == LANE_FAILED) {
            leg->failures++;
            leg->trouble = lane->trouble;
            leg->test = lane->test;
        }
        if (lane->problem) {
            free(leg->problem);
            leg->problem = xstrdup(lane->problem);
        }
    }
    if (pair->job.soak_ms)
        go_on_soaking(pair);
    if (pair->purpose == PURPOSE_LIMIT)
        go_on_experimenting(plan, pair);
    else if (pair->batch.step == STEP_ALONE)
        go_on_alone(pair);
}

bool jobs_repeat_after_crash(struct pair *pair, const struct job_result *result)
{
    bool crashed = false;

    for (size_t i = 0; i < result->sample_count; i++)
        crashed |= result->samples[i].outcome == OUTCOME_TOOL;
    if (!crashed || pair->repeated >> pair->job.check & 1)
        return false;
    pair->repeated |= 1u << pair->job.check;
    for (size_t i = 0; i < pair->job.lane_count; i++)
        pair->job_legs[i]->due = true;
    return true;
}
