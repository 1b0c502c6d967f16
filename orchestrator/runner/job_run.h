/*
 * Carries out one job between two agents, in steps. A step asks the agents and names the next step,
 * which runs when all of the replies are in. A step that asks nothing and names none ends the job.
 */
#pragma once

#include "runner/agent.h"
#include "runner/region.h"

struct job_run;
typedef void job_run_step_fn(struct job_run *run);

/* How a check is run. */
struct check_ops {
    job_run_step_fn *start;
    /*
     * Runs last, exactly once, however the job ended, if `start` has made a state: asks the agents
     * to let go, and frees the state. Its replies are not read, but waiting for them proves that
     * both nodes still live.
     */
    job_run_step_fn *finish;
};

struct job_run {
    const struct job *job;
    const struct settings *settings;
    void *state;              /* the check's own */
    struct job_result result; /* steps add to it */
    struct region region;     /* holds the counters of its readings */

    /* The rest is private. */
    const struct check_ops *ops;
    struct job_run_side {
        struct job_run *job_run;
        struct agent *agent;
        struct message *replies;
        size_t reply_count;
    } sides[2];
    struct counters last_counters; /* to go into the region */
    char *broken;                  /* what `result.broken` points to */
    int awaited;
    job_run_step_fn *next;
    bool finishing;
    bool abandoned;
    void (*on_done)(void *user, struct job_run *run);
    void *user;
};

/* For the runner. */

/* Both agents must be ready. `on_done` is never called from within this call. */
struct job_run *job_run_start(const struct job *job, const struct check_ops *ops,
                              const struct settings *settings, struct agent *const agents[2],
                              void (*on_done)(void *user, struct job_run *run), void *user);

/* Ends it at once as broken, without `on_done`. The result can then be read. Safe to repeat. */
void job_run_abandon(struct job_run *run, const char *why);

/* Once it is done or abandoned. */
void job_run_destroy(struct job_run *run);

/* For the checks. */

/* `request` is encoded at once. A refusal or a lost agent breaks the job. */
void job_run_ask(struct job_run *run, int side, struct message *request, int work_ms);
void job_run_then(struct job_run *run, job_run_step_fn *next);

/* The answer to the last step's n-th request to that side. It lasts until this step returns. */
union message_body *job_run_reply(struct job_run *run, int side, size_t n);

/* Ends the job after this step, as one that could not be carried through. */
void job_run_break(struct job_run *run, const char *format, ...) PRINTF_LIKE(2, 3);

/* Adds a sample with no figures, valid until the next is added. The result owns what it holds. */
struct sample *job_run_sample(struct job_run *run, size_t lane, enum test test, int from);

/* Moves what `counters` points to into the job's region, where the ports share the names. */
void job_run_keep_counters(struct job_run *run, struct counters *counters);
