#include "runner/runner.h"

#include <stdlib.h>
#include <sys/param.h>

#include "common/clock.h"
#include "common/stop_signals.h"
#include "runner/check_ip.h"
#include "runner/check_links.h"
#include "runner/check_rdma.h"
#include "runner/inspection.h"
#include "runner/progress.h"

enum {
    SILENCE_LEAST_MS = 5000,
    WINDING_UP_MS = 4000, /* to store the verdicts and take the agents down */
};

#define ADVICE_SET_UP                                                                              \
    "log in as root or as a user with passwordless sudo, and look at ip link there"

static const struct check_ops *const ops_by_traffic[] = {
    [TRAFFIC_NONE] = &links_ops,         [TRAFFIC_VERBS] = &rdma_ops,
    [TRAFFIC_ECHO] = &ip_check_ops,      [TRAFFIC_STREAM] = &ip_check_ops,
    [TRAFFIC_RAIL_TOOL] = &ip_check_ops,
};

struct runner_node {
    struct runner *runner;
    struct agent *agent;
    struct inspection inspection;
    struct job_run *job_run; /* the job in which it is node a */
};

struct runner {
    uv_loop_t loop;
    uv_timer_t ticker;
    struct stopwatch stopwatch; /* gives the campaign its time */
    struct tick tick;
    uv_timer_t deadline;
    uv_signal_t signals[STOP_SIGNAL_COUNT];
    const struct settings *settings;
    const struct roster *roster;
    int silence_limit_ms;
    struct transport *transport;
    struct campaign *campaign;
    struct writer *writer;
    struct runner_node *nodes;
    struct inspections inspections;
    struct progress progress;
    struct run_outcome outcome;
    bool ended;
    bool store_failed;
    struct error store_error;
};

static void step(struct runner *r, struct event event);

/* Only while the campaign still holds the jobs, which it frees when it stops. */
static void close_agents(struct runner *r, const char *why)
{
    for (size_t i = 0; i < r->roster->node_count; i++)
        if (r->nodes[i].agent)
            agent_close(r->nodes[i].agent);
    for (size_t i = 0; i < r->roster->node_count; i++)
        if (r->nodes[i].job_run)
            job_run_abandon(r->nodes[i].job_run, why);
}

static void shut_down(struct runner *r)
{
    r->ended = true;
    progress_stop(&r->progress);
    close_agents(r, "the campaign ended");
    for (size_t i = 0; i < r->roster->node_count; i++) {
        if (r->nodes[i].job_run)
            job_run_destroy(r->nodes[i].job_run);
        r->nodes[i].job_run = NULL;
    }
    uv_close((uv_handle_t *)&r->deadline, NULL);
    uv_close((uv_handle_t *)&r->ticker, NULL);
    /* With these gone, one more signal ends the process, for whoever will not wait. */
    for (size_t i = 0; i < COUNT_OF(r->signals); i++)
        uv_close((uv_handle_t *)&r->signals[i], NULL);
}

static void on_job_done(void *user, struct job_run *run)
{
    struct runner_node *node = user;

    node->job_run = NULL;
    step(node->runner, (struct event){.kind = EVENT_JOB_DONE, .result = &run->result});
    job_run_destroy(run);
}

static void start_job(struct runner *r, const struct job *job)
{
    struct runner_node *a = &r->nodes[job->nodes[0]];
    struct agent *const agents[2] = {a->agent, r->nodes[job->nodes[1]].agent};

    a->job_run = job_run_start(job, ops_by_traffic[check_rows[job->check].traffic], r->settings,
                               agents, on_job_done, a);
}

static void step(struct runner *r, struct event event)
{
    const struct actions *actions;
    const struct record *last;

    if (r->ended)
        return;
    event.now_ms = stopwatch_ms(&r->stopwatch);
    actions = campaign_step(r->campaign, &event);
    if (writer_add(r->writer, actions->records, actions->record_count, &r->store_error) < 0) {
        r->store_failed = true;
        shut_down(r);
        return;
    }
    progress_show(&r->progress, actions);
    for (size_t i = 0; i < actions->job_count; i++)
        start_job(r, actions->jobs[i]);
    last = actions->record_count ? &actions->records[actions->record_count - 1] : NULL;
    if (last && last->kind == RECORD_END) {
        r->outcome.end = last->end;
        r->store_failed = writer_tick(r->writer, &r->store_error) < 0;
        shut_down(r);
    }
}

static size_t place_of(const struct runner_node *node)
{
    return (size_t)(node - node->runner->nodes);
}

static void on_node_lost(void *user, const struct node_loss *loss)
{
    struct runner_node *node = user;

    step(node->runner,
         (struct event){.kind = EVENT_NODE_LOST, .node = place_of(node), .loss = *loss});
}

static void on_inspection_done(void *user, const char *refusal)
{
    struct runner_node *node = user;
    struct strings log = {0};
    struct error cause;

    if (!refusal) {
        step(node->runner, (struct event){.kind = EVENT_NODE_READY,
                                          .node = place_of(node),
                                          .report = &node->inspection.report});
        return;
    }
    error_set(&cause, "the agent could not describe the node: %s", refusal);
    agent_log_tail(node->agent, &log);
    agent_close(node->agent);
    if (node->inspection.unprovisioned)
        on_node_lost(node, &(struct node_loss){refusal, ADVICE_SET_UP, &log, true});
    else
        on_node_lost(node,
                     &(struct node_loss){cause.text, "run railcheck-agent discover there", &log});
    strings_free(&log);
}

static void on_agent_ready(void *user, const char *address)
{
    struct runner_node *node = user;

    node->inspection = (struct inspection){&node->runner->inspections, node->agent,
                                           &node->runner->roster->nodes[place_of(node)], node};
    inspection_start(&node->inspection, address);
}

static void time_out(struct runner *r, struct runner_node *node)
{
    struct job_run *run = node->job_run;
    size_t b = run->job->nodes[1];
    struct error why;

    error_set(&why, "not done within --timeout (%g s)", r->settings->timeout_ms / 1000.0);
    job_run_abandon(run, why.text);
    node->job_run = NULL;
    /* If one of them has gone quiet, that is the cause to report, and the other is free again. */
    agent_expect_life(node->agent, SILENCE_LEAST_MS);
    agent_expect_life(r->nodes[b].agent, SILENCE_LEAST_MS);
    on_job_done(node, run);
}

static void on_tick(uv_timer_t *ticker)
{
    struct runner *r = ticker->data;

    r->tick = agent_next_tick(&r->stopwatch, r->tick);
    progress_tick(&r->progress, r->settings, r->tick.now_ms);
    for (size_t i = 0; i < r->roster->node_count; i++)
        if (r->nodes[i].agent)
            agent_tick(r->nodes[i].agent, r->tick, r->silence_limit_ms);
    for (size_t i = 0; i < r->roster->node_count; i++)
        if (r->nodes[i].job_run && r->tick.stopwatch_ms >= r->nodes[i].job_run->job->deadline_ms)
            time_out(r, &r->nodes[i]);
    if (!r->ended && writer_tick(r->writer, &r->store_error) < 0) {
        r->store_failed = true;
        shut_down(r);
    }
}

static void stop(struct runner *r, const char *reason, bool out_of_time)
{
    const struct job_result **results = NULL;
    size_t count = 0;

    close_agents(r, reason);
    for (size_t i = 0; i < r->roster->node_count; i++)
        if (r->nodes[i].job_run)
            *APPEND(results, count) = &r->nodes[i].job_run->result;
    step(r, (struct event){.kind = EVENT_STOP,
                           .reason = reason,
                           .cut_short = results,
                           .cut_short_count = count,
                           .out_of_time = out_of_time});
    free(results);
}

static void on_signal(uv_signal_t *handle, int number)
{
    struct runner *r = handle->data;

    r->outcome.signal = number;
    stop(r, stop_signal_reason(number), false);
}

static void watch_signals(struct runner *r)
{
    for (size_t i = 0; i < COUNT_OF(r->signals); i++) {
        uv_signal_init(&r->loop, &r->signals[i]);
        r->signals[i].data = r;
        if (stop_signal_at(i))
            uv_signal_start(&r->signals[i], on_signal, stop_signal_at(i));
    }
}

static void on_deadline(uv_timer_t *timer)
{
    stop(timer->data, "stopped by --deadline", true);
}

static void start_deadline(struct runner *r)
{
    int whole_ms = r->settings->deadline_ms;
    int64_t left_ms =
        r->settings->started_ms + whole_ms - MIN(whole_ms / 10, WINDING_UP_MS) - clock_now_ms();

    uv_timer_init(&r->loop, &r->deadline);
    r->deadline.data = r;
    if (whole_ms)
        uv_timer_start(&r->deadline, on_deadline, (uint64_t)MAX(left_ms, 0), 0);
}

static int check_settings(const struct settings *settings, struct error *err)
{
    if (settings->soak_ms && settings->passive)
        return error_set(err, "--soak keeps up a load, and --passive sends none; give one of them");
    if (settings->soak_ms && !settings_want(settings, CHECK_RDMA))
        return error_set(err, "--soak repeats the rdma check, so --checks must name rdma");
    return 0;
}

int runner_create(const struct settings *settings, const struct transport_options *login,
                  const struct roster *roster, struct runner **out, struct error *err)
{
    struct runner *r;
    int code;

    if (check_settings(settings, err) < 0)
        return -1;
    r = xcalloc(1, sizeof *r);
    code = uv_loop_init(&r->loop);
    if (code < 0) {
        free(r);
        return error_set(err, "cannot start the event loop: %s", uv_strerror(code));
    }
    r->settings = settings;
    r->roster = roster;
    r->silence_limit_ms =
        login->connect_timeout_ms > SILENCE_LEAST_MS ? login->connect_timeout_ms : SILENCE_LEAST_MS;
    r->nodes = xcalloc(roster->node_count, sizeof *r->nodes);
    if (transport_create(&r->loop, login, &r->transport, err) < 0) {
        runner_destroy(r);
        return -1;
    }
    *out = r;
    return 0;
}

int runner_run(struct runner *runner, struct writer *writer, struct run_outcome *out,
               struct error *err)
{
    static const struct agent_callbacks callbacks = {on_agent_ready, on_node_lost};
    struct runner *r = runner;

    r->writer = writer;
    r->inspections = (struct inspections){r->settings, &r->loop, on_inspection_done};
    r->campaign = campaign_create(r->settings, r->roster);
    watch_signals(r);
    progress_start(&r->progress, writer_campaign(writer), r->roster);
    uv_update_time(&r->loop);
    progress_tick(&r->progress, r->settings, (int64_t)uv_now(&r->loop));
    stopwatch_start(&r->stopwatch, &r->loop);
    uv_timer_init(&r->loop, &r->ticker);
    r->ticker.data = r;
    uv_timer_start(&r->ticker, on_tick, TICK_MS, TICK_MS);
    start_deadline(r);
    for (size_t i = 0; i < r->roster->node_count; i++) {
        r->nodes[i].runner = r;
        if (roster_node_is_visited(&r->roster->nodes[i], r->settings))
            r->nodes[i].agent =
                agent_open(r->transport, &r->roster->nodes[i], &callbacks, &r->nodes[i]);
    }
    step(r, (struct event){.kind = EVENT_START});
    uv_run(&r->loop, UV_RUN_DEFAULT);
    *out = r->outcome;
    if (r->store_failed || writer_store(writer, NULL, 0, &r->store_error) < 0)
        return error_set(err, "the campaign was stopped, since its results could not be stored: %s",
                         r->store_error.text);
    return 0;
}

void runner_destroy(struct runner *runner)
{
    if (!runner)
        return;
    campaign_destroy(runner->campaign);
    for (size_t i = 0; i < runner->roster->node_count; i++) {
        inspection_free(&runner->nodes[i].inspection);
        agent_destroy(runner->nodes[i].agent);
    }
    region_free(&runner->inspections.region);
    transport_destroy(runner->transport);
    uv_loop_close(&runner->loop);
    free(runner->nodes);
    free(runner);
}
