#include "runner/job_run.h"

#include <math.h>
#include <stdlib.h>

#include "campaign/job/busy.h"

static void run_step(struct job_run *run, job_run_step_fn *step)
{
    run->next = NULL;
    step(run);
    for (int side = 0; side < 2; side++)
        while (run->sides[side].reply_count)
            message_free(&run->sides[side].replies[--run->sides[side].reply_count]);
}

static void finish(struct job_run *run)
{
    if (run->finishing)
        return;
    run->finishing = true;
    if (run->state)
        run_step(run, run->ops->finish);
}

static void collect_logs(struct job_run *run)
{
    for (int side = 0; side < 2; side++)
        agent_log_tail(run->sides[side].agent, &run->result.logs[side]);
}

static void advance(struct job_run *run)
{
    while (!run->awaited && run->next && !run->result.broken)
        run_step(run, run->next);
    if (!run->awaited)
        finish(run);
    if (run->awaited)
        return;
    collect_logs(run);
    run->on_done(run->user, run);
}

static void on_reply(void *owner, struct message *reply)
{
    struct job_run_side *side = owner;
    struct job_run *run = side->job_run;

    if (!reply)
        job_run_break(run, "a node was lost");
    else if (reply->kind == MESSAGE_REFUSED)
        job_run_break(run, "an agent refused: %s", reply->body.note.text);
    if (reply)
        *APPEND(side->replies, side->reply_count) = *reply;
    run->awaited--;
    advance(run);
}

static int count_nodes(const struct job *job)
{
    return job->nodes[0] == job->nodes[1] ? 1 : 2;
}

/* The check starts only if neither node is in use, or the user forces it. */
static void on_usage(struct job_run *run)
{
    struct usage *usage = run->result.usage;

    for (int side = 0; side < count_nodes(run->job); side++)
        if (!busy_read(run->settings, run->job->facts[side], &job_run_reply(run, side, 0)->activity,
                       &usage[side]))
            job_run_break(run, AGENT_MISCOUNTED_PORTS);
    if (run->settings->force || !(usage[0].signs.count || usage[1].signs.count))
        job_run_then(run, run->ops->start);
}

static void ask_usage(struct job_run *run)
{
    for (int side = 0; side < count_nodes(run->job); side++) {
        struct message request = {.kind = MESSAGE_WATCH,
                                  .body.watch =
                                      busy_question(run->settings, run->job->facts[side])};

        job_run_ask(run, side, &request, WATCH_EXTRA_MS);
        busy_question_free(&request.body.watch);
    }
    job_run_then(run, on_usage);
}

struct job_run *job_run_start(const struct job *job, const struct check_ops *ops,
                              const struct settings *settings, struct agent *const agents[2],
                              void (*on_done)(void *user, struct job_run *run), void *user)
{
    struct job_run *run = xcalloc(1, sizeof *run);

    *run = (struct job_run){
        .job = job,
        .settings = settings,
        .result = {.pair = job->pair},
        .ops = ops,
        .sides = {{run, agents[0]}, {run, agents[1]}},
        .on_done = on_done,
        .user = user,
    };
    run_step(run, job->look ? ask_usage : run->ops->start);
    return run;
}

void job_run_abandon(struct job_run *run, const char *why)
{
    if (run->abandoned)
        return;
    run->abandoned = true;
    job_run_break(run, "%s", why);
    finish(run);
    for (int side = 0; side < 2; side++)
        agent_forget(run->sides[side].agent, &run->sides[side]);
    collect_logs(run);
}

void job_run_destroy(struct job_run *run)
{
    struct job_result *result = &run->result;

    for (size_t i = 0; i < result->sample_count; i++) {
        json_decref(result->samples[i].figures);
        free(result->samples[i].detail);
    }
    for (int side = 0; side < 2; side++) {
        for (size_t i = 0; i < run->sides[side].reply_count; i++)
            message_free(&run->sides[side].replies[i]);
        free(run->sides[side].replies);
        strings_free(&result->logs[side]);
        usage_free(&result->usage[side]);
    }
    strings_free(&result->notes);
    free(result->samples);
    free(result->readings);
    free(run->broken);
    region_free(&run->region);
    free(run);
}

void job_run_ask(struct job_run *run, int side, struct message *request, int work_ms)
{
    if (!agent_is_ready(run->sides[side].agent)) {
        job_run_break(run, "a node was lost");
        return;
    }
    run->awaited++;
    agent_ask(run->sides[side].agent, request, work_ms, on_reply, &run->sides[side]);
}

void job_run_then(struct job_run *run, job_run_step_fn *next)
{
    run->next = next;
}

union message_body *job_run_reply(struct job_run *run, int side, size_t n)
{
    return &run->sides[side].replies[n].body;
}

void job_run_break(struct job_run *run, const char *format, ...)
{
    va_list args;

    if (run->result.broken)
        return;
    va_start(args, format);
    run->result.broken = run->broken = xvasprintf(format, args);
    va_end(args);
}

struct sample *job_run_sample(struct job_run *run, size_t lane, enum test test, int from)
{
    struct sample *sample = APPEND(run->result.samples, run->result.sample_count);

    *sample =
        (struct sample){.lane = lane, .test = test, .from = from, .gbps = NAN, .latency_us = NAN};
    return sample;
}

void job_run_keep_counters(struct job_run *run, struct counters *counters)
{
    region_take(&run->region, &counters_schema, counters, &run->last_counters,
                REGION_SHARE_LISTS_TOO);
    run->last_counters = counters->count ? *counters : run->last_counters;
}
