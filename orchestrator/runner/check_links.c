#include "runner/check_links.h"

static void on_watched(struct job_run *run)
{
    struct activity *seen = &job_run_reply(run, 0, 0)->activity;

    if (seen->port_count != run->job->lane_count) {
        job_run_break(run, AGENT_MISCOUNTED_PORTS);
        return;
    }
    for (size_t i = 0; i < seen->port_count; i++) {
        job_run_keep_counters(run, &seen->ports[i].before);
        job_run_keep_counters(run, &seen->ports[i].after);
        *APPEND(run->result.readings, run->result.reading_count) =
            (struct counter_reading){i, 0, seen->ports[i]};
        seen->ports[i] = (struct port_window){0};
    }
}

static void start_watch(struct job_run *run)
{
    struct watch_port ports[WATCH_PORTS_MAX];
    struct watch watch = {false, run->job->watch_ms, ports, run->job->lane_count};

    for (size_t i = 0; i < watch.port_count; i++) {
        const struct job_end *end = &run->job->lanes[i].ends[0];

        ports[i] = (struct watch_port){end->card->name, end->port->port};
    }
    job_run_ask(run, 0, &(struct message){.kind = MESSAGE_WATCH, .body.watch = watch},
                watch.window_ms + WATCH_EXTRA_MS);
    job_run_then(run, on_watched);
}

const struct check_ops links_ops = {.start = start_watch};
