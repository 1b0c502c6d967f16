#include <stdlib.h>

#include "campaign/fleet/gids.h"
#include "campaign/networks.h"
#include "campaign/pair.h"

/* A check over a rail waits for that rail's RDMA. Ping runs after a failure too, as evidence. */
static bool can_run(const struct campaign *c, const struct pair *pair, const struct leg *leg)
{
    const struct end *a = leg->ends[0]->rdma, *b = leg->ends[1]->rdma;

    if (!a || !b)
        return true;
    for (size_t i = 0; i < pair->leg_count; i++) {
        const struct leg *rail = &pair->legs[i];

        if (rail->ends[0] == a && rail->state != LEG_UNRUN)
            return rail->state == LEG_PASSED ||
                   (rail->state == LEG_FAILED && pair->purpose == PURPOSE_SURVEY &&
                    end_lane(c, leg->ends[0])->check == CHECK_PING);
    }
    return a->standing == STANDING_CLEAR && b->standing == STANDING_CLEAR;
}

static const char *primary_beside(const struct campaign *c, const struct end *end)
{
    return end->netdev && vnic_address_on(&c->roster->nodes[end->node].setup.vnic, end->netdev) ==
                              end->address
               ? networks_primary_address(&c->nodes[end->node])
               : NULL;
}

static void add_lane(const struct campaign *c, struct pair *pair, struct leg *leg)
{
    struct job_lane *lane = &pair->job.lanes[pair->job.lane_count];
    const struct hca *hcas[2] = {end_hca(c, leg->ends[0]), end_hca(c, leg->ends[1])};
    int indexes[2] = {UNKNOWN, UNKNOWN};

    *lane = (struct job_lane){0};
    if (hcas[0] && hcas[1])
        gids_for_pair(c->fleet, (const struct fleet_port *[]){hcas[0]->of, hcas[1]->of}, indexes);
    for (int side = 0; side < 2; side++)
        lane->ends[side] = (struct job_end){hcas[side] ? hcas[side]->card : NULL,
                                            hcas[side] ? hcas[side]->port : NULL,
                                            indexes[side],
                                            leg->ends[side]->netdev,
                                            leg->ends[side]->address,
                                            primary_beside(c, leg->ends[side])};
    pair->job_legs[pair->job.lane_count++] = leg;
}

bool jobs_issue(struct campaign *c, struct pair *pair)
{
    size_t most = pair->purpose == PURPOSE_ALONE ? 1 : RDMA_RAILS_MAX;
    struct job *job = &pair->job;

    *job = (struct job){
        .pair = pair->number,
        .nodes = {pair->nodes[0], pair->nodes[1]},
        .facts = {&c->nodes[pair->nodes[0]].report->facts, &c->nodes[pair->nodes[1]].report->facts},
        .one_way = pair->purpose == PURPOSE_LOOPBACK,
        .lanes = xreallocarray(job->lanes, pair->leg_count, sizeof *job->lanes),
        .deadline_ms = pair->deadline_ms,
        .look = pair->jobs == 0,
    };
    pair->job_legs = xreallocarray(pair->job_legs, pair->leg_count, sizeof(void *));
    for (enum check check = 0; check < CHECK_COUNT && !job->lane_count; check++) {
        job->check = check;
        for (size_t i = 0; i < pair->leg_count && job->lane_count < most; i++) {
            struct leg *leg = &pair->legs[i];

            if (!leg->due || end_lane(c, leg->ends[0])->check != check)
                continue;
            leg->due = false;
            if (can_run(c, pair, leg))
                add_lane(c, pair, leg);
        }
    }
    job->lanes = xreallocarray(job->lanes, job->lane_count, sizeof *job->lanes);
    if (job->lane_count == 0)
        return false;
    job->tests = check_tests(job->check) & ~(1u << TEST_BOTH_WAYS);
    if (pair->purpose == PURPOSE_ALONE) {
        const struct end *slow = pair->job_legs[0]->ends[0];

        job->tests = 1u << end_slow_trial(slow)->test;
    }
    soak_shape_job(c, pair);
    pair->jobs++;
    *APPEND(c->actions.jobs, c->actions.job_count) = job;
    return true;
}
