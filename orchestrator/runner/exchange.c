#include "runner/exchange.h"

#include <math.h>
#include <stdlib.h>

#include "campaign/job/busy.h"
#include "runner/look.h"

static const struct check_ops *const checks[CHECK_COUNT] = {
    [CHECK_LINKS] = &watch_ops,     [CHECK_RDMA] = &rdma_ops,    [CHECK_PING] = &ip_check_ops,
    [CHECK_IPERF3] = &ip_check_ops, [CHECK_TCP] = &ip_check_ops, [CHECK_RDMACM] = &ip_check_ops,
    [CHECK_UCX] = &ip_check_ops,
};

static void run_step(struct exchange *x, exchange_step_fn *step)
{
    x->next = NULL;
    step(x);
    for (int side = 0; side < 2; side++)
        while (x->sides[side].reply_count)
            message_free(&x->sides[side].replies[--x->sides[side].reply_count]);
}

static void finish(struct exchange *x)
{
    if (x->finishing)
        return;
    x->finishing = true;
    run_step(x, x->ops->finish);
}

static void collect_logs(struct exchange *x)
{
    for (int side = 0; side < 2; side++)
        agent_log_tail(x->sides[side].agent, &x->result.logs[side]);
}

static void advance(struct exchange *x)
{
    while (!x->awaited && x->next && !x->result.broken)
        run_step(x, x->next);
    if (!x->awaited)
        finish(x);
    if (x->awaited)
        return;
    collect_logs(x);
    x->on_done(x->user, x);
}

static void on_reply(void *owner, struct message *reply)
{
    struct exchange_side *side = owner;
    struct exchange *x = side->exchange;

    if (!reply)
        exchange_break(x, "a node was lost");
    else if (reply->kind == MESSAGE_REFUSED)
        exchange_break(x, "an agent refused: %s", reply->body.note.text);
    if (reply)
        *APPEND(side->replies, side->reply_count) = *reply;
    x->awaited--;
    advance(x);
}

struct exchange *exchange_start(const struct job *job, const struct settings *settings,
                                struct agent *const agents[2],
                                void (*on_done)(void *user, struct exchange *x), void *user)
{
    struct exchange *x = xcalloc(1, sizeof *x);

    *x = (struct exchange){
        .job = job,
        .settings = settings,
        .state = xcalloc(1, checks[job->check]->state_size),
        .result = {.pair = job->pair},
        .ops = checks[job->check],
        .sides = {{x, agents[0]}, {x, agents[1]}},
        .on_done = on_done,
        .user = user,
    };
    run_step(x, job->look ? look_before_job : x->ops->start);
    return x;
}

void exchange_abandon(struct exchange *x, const char *why)
{
    if (x->abandoned)
        return;
    x->abandoned = true;
    exchange_break(x, "%s", why);
    finish(x);
    for (int side = 0; side < 2; side++)
        agent_forget(x->sides[side].agent, &x->sides[side]);
    collect_logs(x);
}

void exchange_destroy(struct exchange *x)
{
    struct job_result *result = &x->result;

    for (size_t i = 0; i < result->sample_count; i++) {
        json_decref(result->samples[i].figures);
        free(result->samples[i].detail);
    }
    for (size_t i = 0; i < result->reading_count; i++) {
        schema_free(&counters_schema, &result->readings[i].window.before);
        schema_free(&counters_schema, &result->readings[i].window.after);
    }
    for (int side = 0; side < 2; side++) {
        for (size_t i = 0; i < x->sides[side].reply_count; i++)
            message_free(&x->sides[side].replies[i]);
        free(x->sides[side].replies);
        strings_free(&result->logs[side]);
        usage_free(&result->usage[side]);
    }
    strings_free(&result->notes);
    free(result->samples);
    free(result->readings);
    free(x->broken);
    free(x->state);
    free(x);
}

void exchange_ask(struct exchange *x, int side, struct message *request, int work_ms)
{
    if (!agent_is_ready(x->sides[side].agent)) {
        exchange_break(x, "a node was lost");
        return;
    }
    x->awaited++;
    agent_ask(x->sides[side].agent, request, work_ms, on_reply, &x->sides[side]);
}

void exchange_then(struct exchange *x, exchange_step_fn *next)
{
    x->next = next;
}

union message_body *exchange_reply(struct exchange *x, int side, size_t n)
{
    return &x->sides[side].replies[n].body;
}

void exchange_break(struct exchange *x, const char *format, ...)
{
    va_list args;

    if (x->result.broken)
        return;
    va_start(args, format);
    x->result.broken = x->broken = xvasprintf(format, args);
    va_end(args);
}

struct sample *exchange_sample(struct exchange *x, size_t lane, enum test test, int from)
{
    struct sample *sample = APPEND(x->result.samples, x->result.sample_count);

    *sample =
        (struct sample){.lane = lane, .test = test, .from = from, .gbps = NAN, .latency_us = NAN};
    return sample;
}
