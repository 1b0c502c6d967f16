/* The simulator's runner: jobs end in the order of the virtual clock. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "campaign/job/busy.h"
#include "tests/sim/sim.h"

enum {
    VIRTUAL_DAY_MS = 86400000
};

struct pending {
    int64_t at_ms;
    size_t nodes[2];
    struct job_result result;
    const struct job *job;
    void *progress;
};

struct run {
    struct sim *sim;
    struct campaign *campaign;
    struct pending *heap;
    size_t count;
};

void sim_require(const struct sim *sim, bool holds, const char *invariant)
{
    if (holds)
        return;
    fprintf(stderr, "with %zu nodes and seed %llu, in round %d, this did not hold: %s\n",
            sim->spec.nodes, (unsigned long long)sim->spec.seed, sim->rounds, invariant);
    abort();
}

static void push(struct run *run, struct pending item)
{
    size_t at = run->count++;

    for (; at && run->heap[(at - 1) / 2].at_ms > item.at_ms; at = (at - 1) / 2)
        run->heap[at] = run->heap[(at - 1) / 2];
    run->heap[at] = item;
}

static struct pending pop(struct run *run)
{
    struct pending first = run->heap[0], last = run->heap[--run->count];
    size_t at = 0;

    for (size_t child = 1; child < run->count; at = child, child = 2 * at + 1) {
        child += child + 1 < run->count && run->heap[child + 1].at_ms < run->heap[child].at_ms;
        if (run->heap[child].at_ms >= last.at_ms)
            break;
        run->heap[at] = run->heap[child];
    }
    run->heap[at] = last;
    return first;
}

static int64_t processor_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void start_jobs(struct run *run, const struct actions *actions)
{
    struct sim *sim = run->sim;

    for (size_t i = 0; i < actions->job_count; i++) {
        const struct job *job = actions->jobs[i];
        struct pending pending = {.nodes = {job->nodes[0], job->nodes[1]}, .job = job};

        for (int side = 0; side < (job->nodes[0] == job->nodes[1] ? 1 : 2); side++) {
            struct sim_node *node = &sim->nodes[job->nodes[side]];

            sim_require(sim, !node->lost && !node->unreachable, "no job goes to a lost node");
            if (job->reach) {
                sim_require(sim,
                            !sim->pair_count &&
                                (sim->settings.force || !node->report.usage.signs.count),
                            "probes come before the pairs, and leave nodes in use alone");
                node->probes++;
                continue;
            }
            sim_require(sim, node->pair == job->pair + 1 || job->check == CHECK_LINKS,
                        "a job belongs to its node's pair");
            node->lost = ++node->jobs == node->lost_in_job;
        }
        sim_require(sim, job->lane_count && job->lane_count <= RDMA_RAILS_MAX,
                    "a job has 1 to 64 lanes");
        pending.at_ms = sim->now_ms + (sim->next_step ? sim->next_step(sim, job, &pending.progress,
                                                                       &pending.result)
                                                      : sim_carry_out(sim, job, &pending.result));
        push(run, pending);
    }
    sim->most_running = run->count > sim->most_running ? run->count : sim->most_running;
}

static void step(struct run *run, struct event event)
{
    struct sim *sim = run->sim;
    const struct actions *actions;
    int64_t before = processor_ns();

    event.now_ms = sim->now_ms;
    actions = campaign_step(run->campaign, &event);
    sim->core_ns += processor_ns() - before;
    sim_take_records(sim, actions);
    if (sim->on_records)
        sim->on_records(sim->user, actions);
    start_jobs(run, actions);
}

static void lose(struct run *run, size_t node)
{
    struct strings log = {0};

    strings_add(&log, "its last words");
    step(run,
         (struct event){EVENT_NODE_LOST, .node = node, .loss = {"no answer", "look at it", &log}});
    strings_free(&log);
}

static void free_result(struct job_result *result)
{
    for (size_t i = 0; i < result->reading_count; i++) {
        schema_free(&counters_schema, &result->readings[i].window.before);
        schema_free(&counters_schema, &result->readings[i].window.after);
    }
    for (size_t i = 0; i < result->sample_count; i++)
        json_decref(result->samples[i].figures);
    usage_free(&result->usage[0]);
    usage_free(&result->usage[1]);
    free(result->readings);
    free(result->samples);
}

/* The running jobs have got through half of their samples. */
static void stop(struct run *run)
{
    struct job_result *halves = xcalloc(run->count, sizeof *halves);
    const struct job_result **results = xcalloc(run->count, sizeof(void *));

    for (size_t i = 0; i < run->count; i++) {
        halves[i] = run->heap[i].result;
        halves[i].sample_count /= 2;
        halves[i].broken = "stopped";
        results[i] = &halves[i];
    }
    step(run,
         (struct event){EVENT_STOP, .reason = "stopped", .cut_short = results,
                        .cut_short_count = run->count, .out_of_time = run->sim->stop_is_deadline});
    free(results);
    free(halves);
}

static void end_next_job(struct run *run)
{
    struct sim *sim = run->sim;
    struct pending done;

    sim_require(sim, run->count > 0, "a campaign that has not ended waits for a job");
    sim_require(sim, sim->now_ms < 7LL * VIRTUAL_DAY_MS, "a campaign ends");
    if (sim->stop_at_ms && run->heap[0].at_ms > sim->stop_at_ms) {
        stop(run);
        return;
    }
    done = pop(run);
    sim->now_ms = done.at_ms;
    if (sim->next_step) {
        done.at_ms += sim->next_step(sim, done.job, &done.progress, &done.result);
        if (done.at_ms >= sim->now_ms) {
            push(run, done);
            return;
        }
    }
    for (int side = 0; side < (done.nodes[0] == done.nodes[1] ? 1 : 2); side++)
        if (sim->nodes[done.nodes[side]].lost)
            lose(run, done.nodes[side]);
    step(run, (struct event){EVENT_JOB_DONE, .result = &done.result});
    free_result(&done.result);
}

void sim_run(struct sim *sim)
{
    struct run run = {sim, campaign_create(&sim->settings, &sim->roster),
                      xcalloc(sim->spec.nodes, sizeof *run.heap)};

    step(&run, (struct event){.kind = EVENT_START});
    for (size_t i = 0; i < sim->spec.nodes; i++) {
        if (!roster_node_is_visited(&sim->roster.nodes[i], &sim->settings))
            continue;
        if (sim->nodes[i].unreachable)
            lose(&run, i);
        else
            step(&run,
                 (struct event){EVENT_NODE_READY, .node = i, .report = &sim->nodes[i].report});
    }
    while (!sim->ended)
        end_next_job(&run);
    sim_require(sim, run.count == 0 || sim->stop_at_ms, "no job is left at the end");
    while (run.count)
        free_result(&run.heap[--run.count].result);
    free(run.heap);
    campaign_destroy(run.campaign);
}
