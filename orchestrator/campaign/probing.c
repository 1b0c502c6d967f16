#include "campaign/probing.h"

#include <stdlib.h>

#include "campaign/fleet/build.h"
#include "campaign/fleet/gids.h"
#include "campaign/networks.h"
#include "campaign/preflight/programs.h"

struct probing {
    struct build *build;
    const struct probes *probes; /* of this round */
    struct job *jobs;            /* one for each; its `pair` is its place here */
    size_t count;
    size_t started;
    size_t running;
};

void probing_start(struct campaign *c)
{
    c->probing = xcalloc(1, sizeof *c->probing);
    c->probing->build = build_start(c->fleet);
}

static void free_jobs(struct probing *probing)
{
    for (size_t i = 0; i < probing->count; i++)
        free(probing->jobs[i].lanes);
    free(probing->jobs);
    *probing = (struct probing){probing->build};
}

/* Returns whether both ends have what the probe needs. */
static bool fill_lane(const struct campaign *c, const struct probe *probe, size_t at,
                      struct job_lane *lane)
{
    bool whole = true;
    int indexes[2];

    gids_for_pair(c->fleet, probe->lanes[at].ports, indexes);
    for (int side = 0; side < 2; side++) {
        const struct fleet_node *node = &c->fleet->nodes[probe->nodes[side]];
        const struct fleet_port *port = probe->lanes[at].ports[side];
        struct job_end *end = &lane->ends[side];

        *end = (struct job_end){port->card, port->facts, indexes[side]};
        if (probe->check == CHECK_PING)
            end->address = networks_gid_address(&node->report->facts, port->gid, &end->netdev);
        whole &=
            programs_present(node, probe->check) && (end->address || probe->check != CHECK_PING);
    }
    return whole;
}

static void start_probe(struct campaign *c, size_t at)
{
    const struct probe *probe = &c->probing->probes->items[at];
    struct job *job = &c->probing->jobs[at];

    *job = (struct job){
        .pair = at,
        .nodes = {probe->nodes[0], probe->nodes[1]},
        .facts = {&c->nodes[probe->nodes[0]].report->facts,
                  &c->nodes[probe->nodes[1]].report->facts},
        .check = probe->check,
        .tests = 1u << (probe->check == CHECK_PING ? TEST_PING : TEST_READ_COLD),
        .one_way = true,
        .reach = true,
        .lanes = xcalloc(probe->lane_count, sizeof *job->lanes),
        .lane_count = probe->lane_count,
        .deadline_ms = c->now_ms + c->settings->timeout_ms,
    };
    for (size_t i = 0; i < probe->lane_count; i++)
        if (!fill_lane(c, probe, i, &job->lanes[i]))
            return;
    *APPEND(c->actions.jobs, c->actions.job_count) = job;
    c->probing->running++;
}

bool probing_go_on(struct campaign *c)
{
    size_t most = c->settings->max_pairs > 0 ? (size_t)c->settings->max_pairs : SIZE_MAX;
    struct probing *probing = c->probing;

    do {
        while (probing->started < probing->count && probing->running < most)
            start_probe(c, probing->started++);
        if (probing->running)
            return true;
        free_jobs(probing);
        probing->probes = build_next_probes(probing->build);
        probing->count = probing->probes->count;
        probing->jobs = xcalloc(probing->count, sizeof *probing->jobs);
    } while (probing->count);
    return false;
}

void probing_take_result(struct campaign *c, const struct job_result *result)
{
    struct probe *probe = &c->probing->probes->items[result->pair];

    probe->answered = !result->broken;
    for (size_t i = 0; i < result->sample_count; i++)
        probe->lanes[result->samples[i].lane].met |= result->samples[i].outcome == OUTCOME_MEASURED;
    c->probing->running--;
}

void probing_finish(struct campaign *c)
{
    if (!c->probing)
        return;
    build_finish(c->probing->build);
    free_jobs(c->probing);
    free(c->probing);
    c->probing = NULL;
}
