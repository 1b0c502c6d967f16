#include "agent/os/watchdog.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "common/alloc.h"
#include "common/clock.h"

enum {
    LOOK_MS = 100,
    OVERSLEPT_MS = 500
};

struct watchdog {
    struct watchdog_spec spec;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t finished;
    bool done;
    atomic_bool abandoned; /* The thread then frees the watchdog. */
    _Atomic int64_t alive_ms;
};

static void watchdog_free(struct watchdog *watchdog)
{
    pthread_cond_destroy(&watchdog->finished);
    pthread_mutex_destroy(&watchdog->lock);
    free(watchdog);
}

static void *watchdog_main(void *argument)
{
    struct watchdog *watchdog = argument;
    bool abandoned;

    watchdog->spec.run(watchdog->spec.data, watchdog);
    pthread_mutex_lock(&watchdog->lock);
    watchdog->done = true;
    abandoned = watchdog->abandoned;
    pthread_cond_signal(&watchdog->finished);
    pthread_mutex_unlock(&watchdog->lock);
    if (abandoned) {
        watchdog->spec.discard(watchdog->spec.data);
        watchdog_free(watchdog);
    }
    return NULL;
}

int watchdog_start(struct watchdog_spec spec, struct watchdog **out, struct error *err)
{
    struct watchdog *watchdog = xcalloc(1, sizeof *watchdog);
    pthread_condattr_t monotonic;
    int errnum;

    watchdog->spec = spec;
    watchdog->alive_ms = clock_now_ms();
    pthread_mutex_init(&watchdog->lock, NULL);
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&watchdog->finished, &monotonic);
    pthread_condattr_destroy(&monotonic);
    errnum = pthread_create(&watchdog->thread, NULL, watchdog_main, watchdog);
    if (errnum) {
        watchdog_free(watchdog);
        return error_errno(err, errnum, "cannot start a thread");
    }
    *out = watchdog;
    return 0;
}

bool watchdog_feed(struct watchdog *watchdog)
{
    watchdog->alive_ms = clock_now_ms();
    return !watchdog->abandoned;
}

static void wait_a_little(struct watchdog *watchdog)
{
    int64_t until_ms = clock_now_ms() + LOOK_MS;
    struct timespec until = {.tv_sec = until_ms / 1000, .tv_nsec = until_ms % 1000 * 1000000};

    pthread_cond_timedwait(&watchdog->finished, &watchdog->lock, &until);
    /* If the whole process or machine was paused, the work is not to blame. */
    if (clock_now_ms() - until_ms > OVERSLEPT_MS)
        watchdog->alive_ms = clock_now_ms();
}

bool watchdog_finish(struct watchdog *watchdog)
{
    pthread_t thread = watchdog->thread;
    bool done;

    pthread_mutex_lock(&watchdog->lock);
    while (!watchdog->done && clock_now_ms() - watchdog->alive_ms < watchdog->spec.limit_ms)
        wait_a_little(watchdog);
    done = watchdog->done;
    watchdog->abandoned = !done;
    pthread_mutex_unlock(&watchdog->lock);
    if (!done) {
        pthread_detach(thread);
        return false;
    }
    pthread_join(thread, NULL);
    watchdog_free(watchdog);
    return true;
}
