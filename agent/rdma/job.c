#include "agent/rdma/job.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "common/alloc.h"
#include "common/clock.h"

enum {
    LOOK_MS = 100,
    OVERSLEPT_MS = 500
};

struct job {
    struct job_spec spec;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t finished;
    bool done;
    atomic_bool abandoned; /* The thread then frees the job. */
    _Atomic int64_t alive_ms;
};

static void job_free(struct job *job)
{
    pthread_cond_destroy(&job->finished);
    pthread_mutex_destroy(&job->lock);
    free(job);
}

static void *job_main(void *argument)
{
    struct job *job = argument;
    bool abandoned;

    job->spec.run(job->spec.data, job);
    pthread_mutex_lock(&job->lock);
    job->done = true;
    abandoned = job->abandoned;
    pthread_cond_signal(&job->finished);
    pthread_mutex_unlock(&job->lock);
    if (abandoned) {
        job->spec.discard(job->spec.data);
        job_free(job);
    }
    return NULL;
}

int job_start(struct job_spec spec, struct job **out, struct error *err)
{
    struct job *job = xcalloc(1, sizeof *job);
    pthread_condattr_t monotonic;
    int errnum;

    job->spec = spec;
    job->alive_ms = clock_now_ms();
    pthread_mutex_init(&job->lock, NULL);
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&job->finished, &monotonic);
    pthread_condattr_destroy(&monotonic);
    errnum = pthread_create(&job->thread, NULL, job_main, job);
    if (errnum) {
        job_free(job);
        return error_errno(err, errnum, "cannot start a thread");
    }
    *out = job;
    return 0;
}

bool job_alive(struct job *job)
{
    job->alive_ms = clock_now_ms();
    return !job->abandoned;
}

static void wait_a_little(struct job *job)
{
    int64_t until_ms = clock_now_ms() + LOOK_MS;
    struct timespec until = {.tv_sec = until_ms / 1000, .tv_nsec = until_ms % 1000 * 1000000};

    pthread_cond_timedwait(&job->finished, &job->lock, &until);
    /* If the whole process or machine was paused, the job is not to blame. */
    if (clock_now_ms() - until_ms > OVERSLEPT_MS)
        job->alive_ms = clock_now_ms();
}

bool job_finish(struct job *job)
{
    pthread_t thread = job->thread;
    bool done;

    pthread_mutex_lock(&job->lock);
    while (!job->done && clock_now_ms() - job->alive_ms < job->spec.patience_ms)
        wait_a_little(job);
    done = job->done;
    job->abandoned = !done;
    pthread_mutex_unlock(&job->lock);
    if (!done) {
        pthread_detach(thread);
        return false;
    }
    pthread_join(thread, NULL);
    job_free(job);
    return true;
}
