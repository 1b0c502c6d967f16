#include "tests/twin/standin/clock.h"

#include <time.h>

#include "tests/twin/standin/model.h"
#include "tests/twin/standin/next.h"

enum {
    READING_NS = 20, /* so that a thread which only watches the clock still gets on */
    SLEEP_LEAST_NS = 10 * NS_PER_MS,
};

static _Thread_local int64_t modelled_ns;

static struct timespec to_timespec(int64_t ns)
{
    return (struct timespec){ns / NS_PER_S, ns % NS_PER_S};
}

static int read_real(clockid_t clock, struct timespec *out)
{
    FIND_NEXT(clock_gettime);
    return next(clock, out);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int clock_gettime(clockid_t clock, struct timespec *out)
{
    if (clock != CLOCK_MONOTONIC || !modelled_ns)
        return read_real(clock, out);
    modelled_ns += READING_NS;
    *out = to_timespec(modelled_ns);
    return 0;
}

int64_t clock_real_ns(void)
{
    struct timespec now;

    read_real(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * NS_PER_S + now.tv_nsec;
}

int64_t clock_modelled_ns(void)
{
    if (!modelled_ns)
        modelled_ns = clock_real_ns();
    return modelled_ns;
}

int64_t clock_advance_to(int64_t then_ns)
{
    int64_t step_ns = then_ns - clock_modelled_ns();
    struct timespec then = to_timespec(then_ns);

    if (step_ns <= 0)
        return 0;
    modelled_ns = then_ns;
    if (!model_get()->fleet.real_time)
        return step_ns;
    if (then_ns - clock_real_ns() > SLEEP_LEAST_NS)
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &then, NULL);
    return 0;
}
