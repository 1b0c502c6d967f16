#include "campaign/plan/watch.h"

#include <stdlib.h>

enum {
    DEFAULT_WINDOW_MS = 10000 /* several steps of a training job */
};

int watch_window_ms(const struct settings *settings)
{
    return settings->duration_ms < 0 ? DEFAULT_WINDOW_MS : settings->duration_ms;
}

struct job *watch_start(const struct plan *plan)
{
    const struct evidence *e = plan->e;
    int window_ms = watch_window_ms(plan->settings);
    struct job *jobs = xcalloc(e->node_count, sizeof *jobs);

    for (size_t n = 0; n < e->node_count; n++) {
        const struct node_state *node = &e->nodes[n];
        struct job *job = &jobs[n];

        if (node->presence != NODE_PRESENT)
            continue;
        *job = (struct job){n,
                            {n, n},
                            {&node->of->report->facts, &node->of->report->facts},
                            CHECK_LINKS,
                            .watch_ms = window_ms,
                            .deadline_ms = plan->now_ms + window_ms + plan->settings->timeout_ms};
        for (size_t i = 0; i < node->of->port_count && job->lane_count < WATCH_PORTS_MAX; i++)
            if (watch_covers(&node->ports[i]))
                APPEND(job->lanes, job->lane_count)->ends[0] =
                    (struct job_end){node->of->ports[i].card, node->of->ports[i].facts};
        if (job->lane_count)
            output_job(plan->out, job);
    }
    return jobs;
}

size_t watch_port_of(const struct evidence *e, const struct job *job, size_t lane)
{
    size_t port = 0;

    while (e->nodes[job->pair].of->ports[port].facts != job->lanes[lane].ends[0].port)
        port++;
    return port;
}

void watch_free(struct job *jobs, size_t count)
{
    for (size_t i = 0; jobs && i < count; i++)
        free(jobs[i].lanes);
    free(jobs);
}
