#include "campaign/plan/probing.h"

#include <stdlib.h>

#include "campaign/evidence/networks.h"
#include "campaign/fleet/build.h"
#include "campaign/fleet/gids.h"
#include "campaign/preflight/programs.h"

struct probing {
    const struct fleet *fleet;
    struct output *out;
    struct build *build;
    const struct probes *probes; /* of this round */
    struct job *jobs;            /* one for each; its `pair` is its place here */
    size_t count;
    size_t started;
    size_t running;
};

struct probing *probing_start(struct fleet *fleet, struct output *out)
{
    struct probing *probing = xcalloc(1, sizeof *probing);

    *probing = (struct probing){fleet, out, build_start(fleet)};
    return probing;
}

static void free_jobs(struct probing *probing)
{
    for (size_t i = 0; i < probing->count; i++)
        free(probing->jobs[i].lanes);
    free(probing->jobs);
    *probing = (struct probing){probing->fleet, probing->out, probing->build};
}

/* Returns whether both ends have what the probe needs. */
static bool fill_lane(const struct probing *probing, const struct probe *probe, size_t at,
                      struct job_lane *lane)
{
    bool whole = true;
    int indexes[2];

    gids_for_pair(probing->fleet, probe->lanes[at].ports, indexes);
    for (int side = 0; side < 2; side++) {
        const struct fleet_node *node = &probing->fleet->nodes[probe->nodes[side]];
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

static void start_probe(struct probing *probing, size_t at, int64_t now_ms)
{
    const struct probe *probe = &probing->probes->items[at];
    struct job *job = &probing->jobs[at];

    *job = (struct job){
        .pair = at,
        .nodes = {probe->nodes[0], probe->nodes[1]},
        .facts = {&probing->fleet->nodes[probe->nodes[0]].report->facts,
                  &probing->fleet->nodes[probe->nodes[1]].report->facts},
        .check = probe->check,
        .tests = 1u << (probe->check == CHECK_PING ? TEST_PING : TEST_READ_COLD),
        .one_way = true,
        .reach = true,
        .lanes = xcalloc(probe->lane_count, sizeof *job->lanes),
        .lane_count = probe->lane_count,
        .deadline_ms = now_ms + probing->fleet->settings->timeout_ms,
    };
    for (size_t i = 0; i < probe->lane_count; i++)
        if (!fill_lane(probing, probe, i, &job->lanes[i]))
            return;
    output_job(probing->out, job);
    probing->running++;
}

bool probing_go_on(struct probing *probing, int64_t now_ms)
{
    size_t most = settings_most_pairs(probing->fleet->settings);

    do {
        while (probing->started < probing->count && probing->running < most)
            start_probe(probing, probing->started++, now_ms);
        if (probing->running)
            return true;
        free_jobs(probing);
        probing->probes = build_next_probes(probing->build);
        probing->count = probing->probes->count;
        probing->jobs = xcalloc(probing->count, sizeof *probing->jobs);
    } while (probing->count);
    return false;
}

void probing_take_result(struct probing *probing, const struct job_result *result)
{
    struct probe *probe = &probing->probes->items[result->pair];

    probe->answered = !result->broken;
    for (size_t i = 0; i < result->sample_count; i++)
        probe->lanes[result->samples[i].lane].met |= result->samples[i].outcome == OUTCOME_MEASURED;
    probing->running--;
}

void probing_finish(struct probing *probing)
{
    if (!probing)
        return;
    build_finish(probing->build);
    free_jobs(probing);
    free(probing);
}
