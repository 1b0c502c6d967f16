/* Work on a thread of its own, which can be given up when a driver never returns. */
#pragma once

#include <stdbool.h>

#include "common/error.h"

struct job;

struct job_spec {
    void (*run)(void *data, struct job *job);
    void (*discard)(void *data); /* called on the job's thread, if `run` returns too late */
    void *data;
    int patience_ms; /* how long `run` may go without job_alive */
};

/* On success the job has `data` until job_finish, which must follow. */
int job_start(struct job_spec spec, struct job **out, struct error *err);

/* For `run`: starts its patience afresh. Returns false once the job has been given up. */
bool job_alive(struct job *job);

/*
 * Waits for `run` and ends the job. Returns true with `data` the caller's again, or false if the
 * patience ran out: the caller must then never touch `data`.
 */
bool job_finish(struct job *job);
