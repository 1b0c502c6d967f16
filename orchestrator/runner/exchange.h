/*
 * Carries out one job between two agents, in steps. A step asks the agents and names the next step,
 * which runs when all of the replies are in. A step that asks nothing and names none ends the job.
 */
#pragma once

#include "runner/agent.h"

struct exchange;
typedef void exchange_step_fn(struct exchange *x);

/* How a check is run. */
struct check_ops {
    size_t state_size;
    exchange_step_fn *start;
    /*
     * Runs last, exactly once, however the job ended, even before `start`: asks the agents to let
     * go, and frees what the state holds. Its replies are not read, but waiting for them proves
     * that both nodes still live.
     */
    exchange_step_fn *finish;
};

extern const struct check_ops rdma_ops, ip_check_ops;

struct exchange {
    const struct job *job;
    const struct settings *settings;
    void *state;              /* zeroed at the start */
    struct job_result result; /* steps add to it */

    /* The rest is private. */
    const struct check_ops *ops;
    struct exchange_side {
        struct exchange *exchange;
        struct agent *agent;
        struct message *replies;
        size_t reply_count;
    } sides[2];
    char *broken; /* what `result.broken` points to */
    int awaited;
    exchange_step_fn *next;
    bool finishing;
    bool abandoned;
    void (*on_done)(void *user, struct exchange *x);
    void *user;
};

/* For the runner. */

/* Both agents must be ready. `on_done` is never called from within this call. */
struct exchange *exchange_start(const struct job *job, const struct settings *settings,
                                struct agent *const agents[2],
                                void (*on_done)(void *user, struct exchange *x), void *user);

/* Ends it at once as broken, without `on_done`. The result can then be read. Safe to repeat. */
void exchange_abandon(struct exchange *x, const char *why);

/* Once it is done or abandoned. */
void exchange_destroy(struct exchange *x);

/* For the checks. */

/* `request` is encoded at once. A refusal or a lost agent breaks the job. */
void exchange_ask(struct exchange *x, int side, struct message *request, int work_ms);
void exchange_then(struct exchange *x, exchange_step_fn *next);

/* The answer to the last step's n-th request to that side. It lasts until this step returns. */
union message_body *exchange_reply(struct exchange *x, int side, size_t n);

/* Ends the job after this step, as one that could not be carried through. */
void exchange_break(struct exchange *x, const char *format, ...) PRINTF_LIKE(2, 3);

/* Adds a sample with no figures, valid until the next is added. The result owns what it holds. */
struct sample *exchange_sample(struct exchange *x, size_t lane, enum test test, int from);
