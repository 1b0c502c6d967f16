/*
 * Where the tasks of a step call in. A caller's first line is "CALL_KEY STREAM NODE"; one that says
 * anything else is hung up on. The keys are made for one listener, and reach the tasks through
 * Slurm.
 */
#pragma once

#include <uv.h>

#include "transport/slurm/job.h"

enum slurm_stream {
    SLURM_STREAM_IO, /* standard input and output */
    SLURM_STREAM_LOG,
    SLURM_STREAM_COUNT
};

enum {
    SLURM_KEY_DIGITS = 32
};

struct slurm_address {
    int port;
    char call_key[SLURM_KEY_DIGITS + 1];   /* proves a task to us */
    char answer_key[SLURM_KEY_DIGITS + 1]; /* proves us to a task */
};

/* Takes over `socket`, which is not being read, and ends it with slurm_hang_up. */
typedef void slurm_call_fn(void *user, const char *node, enum slurm_stream stream,
                           uv_tcp_t *socket);

struct slurm_listener;

/* Listens on all addresses, as srun does, at a free port of the job's range. */
int slurm_listener_open(uv_loop_t *loop, const struct slurm_job *job, slurm_call_fn *on_call,
                        void *user, struct slurm_listener **out, struct error *err);

const struct slurm_address *slurm_listener_address(const struct slurm_listener *listener);

/* Hangs up on callers that have not spoken. May be called from on_call. Accepts NULL. */
void slurm_listener_close(struct slurm_listener *listener);

/* Accepts NULL. */
void slurm_hang_up(uv_tcp_t *socket);
