#include "tests/twin/standin/crew.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#include "tests/twin/standin/model.h"
#include "tests/twin/standin/next.h"

enum {
    MEET_LIMIT_S = 3
};

struct crew {
    int holders;
    int awaited; /* threads without a flow, and their starter until it waits */
    size_t flow_count;
    struct flow flows[CREW_MAX];
};

struct start {
    void *(*run)(void *);
    void *argument;
    struct crew *crew;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t all_met = PTHREAD_COND_INITIALIZER;
static _Thread_local struct crew *started, *own_crew;
static _Thread_local struct flow *own_flow;

static void leave(struct crew *crew, bool was_awaited)
{
    pthread_mutex_lock(&lock);
    if (was_awaited && --crew->awaited == 0)
        pthread_cond_broadcast(&all_met);
    if (--crew->holders == 0)
        free(crew);
    pthread_mutex_unlock(&lock);
}

static void stop_starting(void)
{
    if (started)
        leave(started, true);
    started = NULL;
}

static void *run_member(void *argument)
{
    struct start start = *(struct start *)argument;
    void *result;

    free(argument);
    own_crew = start.crew;
    result = start.run(start.argument);
    stop_starting();
    leave(own_crew, !own_flow);
    return result;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                   void *argument)
{
    struct start *start = malloc(sizeof *start);
    int status;

    FIND_NEXT(pthread_create);
    if (!started && (started = calloc(1, sizeof *started)))
        started->holders = started->awaited = 1;
    if (!start || !started) {
        free(start);
        return EAGAIN;
    }
    *start = (struct start){run, argument, started};
    pthread_mutex_lock(&lock);
    started->holders++;
    started->awaited++;
    pthread_mutex_unlock(&lock);
    status = next(thread, attributes, run_member, start);
    if (status) {
        leave(started, true);
        free(start);
    }
    return status;
}

int pthread_join(pthread_t thread, void **result)
{
    FIND_NEXT(pthread_join);
    stop_starting();
    return next(thread, result);
}

int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                           const struct timespec *until)
{
    FIND_NEXT(pthread_cond_timedwait);
    stop_starting();
    return next(condition, mutex, until);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

static void await_crew(struct crew *crew)
{
    struct timespec until;

    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += MEET_LIMIT_S;
    if (--crew->awaited == 0)
        pthread_cond_broadcast(&all_met);
    while (crew->awaited > 0 &&
           pthread_cond_clockwait(&all_met, &lock, CLOCK_REALTIME, &until) == 0)
        continue;
}

size_t crew_meet(struct flow own, struct flow *all)
{
    struct crew *crew = own_crew;
    size_t count = 1;

    all[0] = own;
    if (!crew)
        return count;
    pthread_mutex_lock(&lock);
    if (own_flow) {
        *own_flow = own;
    } else if (crew->flow_count < CREW_MAX - 1) {
        own_flow = &crew->flows[crew->flow_count++];
        *own_flow = own;
        await_crew(crew);
    }
    for (size_t i = 0; i < crew->flow_count; i++)
        if (&crew->flows[i] != own_flow && crew->flows[i].source != NONE)
            all[count++] = crew->flows[i];
    pthread_mutex_unlock(&lock);
    return count;
}
