/*
 * --soak. Each end must pass once under that long a load, which its pair keeps up in a row of jobs:
 * between two, the figures are stored and the nodes are looked at for other people's work.
 */
#include "campaign/output.h"
#include "campaign/pair.h"
#include "common/number_text.h"

enum {
    JOB_MS = 60000,
    TRIES = 3,       /* as many as a conviction takes partners */
    STALL_MS = 1000, /* longer than a lost packet takes to be sent again */
};

static bool wants_soak(const struct campaign *c, const struct end *end)
{
    return !end->soak && end->soak_tries < TRIES && !node_is_spare(c, end->node);
}

void soak_begin(struct campaign *c, struct pair *pair)
{
    bool fresh =
        pair->purpose == PURPOSE_RETEST ? pair->attempt == 1 : pair->purpose != PURPOSE_ALONE;

    for (size_t i = 0; c->settings->soak_ms && fresh && i < pair->leg_count; i++) {
        struct leg *leg = &pair->legs[i];

        leg->soaking = leg->due && !leg->ballast && leg_is_rdma(c, leg) &&
                       (wants_soak(c, leg->ends[0]) || wants_soak(c, leg->ends[1]));
        if (!leg->soaking)
            continue;
        leg->ends[0]->soak_tries++;
        leg->ends[1]->soak_tries += pair->purpose != PURPOSE_LOOPBACK;
        pair->soak_end_ms = c->now_ms + c->settings->soak_ms;
    }
    pair->soak_jobs = 0;
}

void soak_shape_job(struct campaign *c, struct pair *pair)
{
    struct job *job = &pair->job;
    int64_t left_ms = pair->soak_end_ms - c->now_ms;

    if (!pair->soak_end_ms || job->check != CHECK_RDMA)
        return;
    job->soak_ms = left_ms < JOB_MS ? (int)left_ms : JOB_MS;
    job->deadline_ms = pair->deadline_ms = c->now_ms + job->soak_ms + c->settings->timeout_ms;
    job->look = true;
    if (pair->soak_jobs++)
        job->tests = 1u << TEST_READ | 1u << TEST_WRITE;
    for (size_t i = 0; i < job->lane_count; i++)
        job->lanes[i].soaking = pair->job_legs[i]->soaking;
}

const char *soak_gate(struct campaign *c, const struct pair *pair, const struct sample *sample)
{
    if (!pair->job.soak_ms || sample->stalled_ms < STALL_MS)
        return NULL;
    return arena_text(c->arena, "it moved nothing for %s s during the soak",
                      figure(sample->stalled_ms / 1000.0).text);
}

static bool holds_up(const struct leg *leg)
{
    return leg->state == LEG_PASSED && !leg->ends[0]->out && !leg->ends[1]->out;
}

/* From here on the end's figure is the worst interval of its best soak. */
static void credit(const struct leg *leg, int side)
{
    const struct pass *pass = &leg->pass;
    struct end *end = leg->ends[side];

    for (size_t i = 0; i < RATED_TESTS && !pass->congested; i++)
        if (!end->soak || pass->gbps[i] > end->best_gbps[i])
            end->best_gbps[i] = pass->gbps[i];
    if (!end->soak) {
        end->soak = xcalloc(1, sizeof *end->soak);
        *end->soak = *pass;
        end->soak->partner = leg->ends[!side];
    }
}

void soak_go_on(struct campaign *c, struct pair *pair)
{
    bool over = c->now_ms >= pair->soak_end_ms, more = false;

    if (!pair->job.soak_ms)
        return;
    for (size_t i = 0; i < pair->job.lane_count; i++)
        more |= !over && pair->job_legs[i]->soaking && holds_up(pair->job_legs[i]);
    for (size_t i = 0; i < pair->job.lane_count; i++) {
        struct leg *leg = pair->job_legs[i];

        leg->due = more && holds_up(leg);
        if (leg->state != LEG_PASSED) /* Its earlier passes in this soak do not answer that. */
            leg->pass = (struct pass){0};
        for (int side = 0; over && holds_up(leg) && side < 2; side++)
            credit(leg, side);
    }
    if (!more)
        pair->soak_end_ms = 0;
}

void soak_break_off(struct pair *pair)
{
    for (size_t i = 0; pair->soak_end_ms && i < pair->leg_count; i++)
        if (pair->legs[i].soaking && pair->legs[i].state == LEG_PASSED)
            pair->legs[i].state = LEG_UNMEASURED;
}

void soak_conclude(struct campaign *c)
{
    for (size_t n = 0; c->settings->soak_ms && n < c->node_count; n++) {
        struct node *node = &c->nodes[n];

        for (size_t i = 0; i < node->end_count && !node->reason && !node_is_spare(c, n); i++)
            if (end_is_rdma(c, &node->ends[i]) && node->ends[i].standing == STANDING_CLEAR &&
                !node->ends[i].soak)
                node->reason = "some of its rails did not get through a whole soak";
    }
}
