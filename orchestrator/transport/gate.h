/* Bounds how many of something run at once. Those who wait are let in first come, first served. */
#pragma once

#include <stdbool.h>
#include <sys/queue.h>

/* Zero it, then set `on_admitted` and `user`. */
struct ticket {
    void (*on_admitted)(void *user);
    void *user;
    struct gate *gate; /* where it waits or holds a place, else NULL */
    bool admitted;
    TAILQ_ENTRY(ticket) entry;
};

struct gate {
    int free_places;
    bool held;
    TAILQ_HEAD(, ticket) queue;
};

void gate_init(struct gate *gate, int places);

/* Calls `on_admitted` at once if there is room, else from the gate_leave that makes room. */
void gate_enter(struct gate *gate, struct ticket *ticket);

/* Gives up the place, or the wait for one. Accepts a ticket that has neither. */
void gate_leave(struct ticket *ticket);

/* While a gate is held, it lets nobody in. */
void gate_hold(struct gate *gate, bool held);
