/* Bounds how many of something run at once. Those who wait are let in first come, first served. */
#pragma once

#include <stdbool.h>
#include <sys/queue.h>

/* Zero it, then set `on_admitted` and `user`. */
struct place {
    void (*on_admitted)(void *user);
    void *user;
    struct limiter *limiter; /* where it waits or holds a place, else NULL */
    bool admitted;
    TAILQ_ENTRY(place) entry;
};

struct limiter {
    int free_places;
    bool held;
    TAILQ_HEAD(, place) queue;
};

void limiter_init(struct limiter *limiter, int places);

/* Calls `on_admitted` at once if there is room, else from the limiter_leave that makes room. */
void limiter_enter(struct limiter *limiter, struct place *place);

/* Gives up the place, or the wait for one. Does nothing for one that has not entered. */
void limiter_leave(struct place *place);

/* While a limiter is held, it lets nobody in. */
void limiter_hold(struct limiter *limiter, bool held);
