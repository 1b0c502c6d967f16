#include "transport/limiter.h"

#include <stddef.h>

void limiter_init(struct limiter *limiter, int places)
{
    limiter->free_places = places;
    limiter->held = false;
    TAILQ_INIT(&limiter->queue);
}

static void admit_next(struct limiter *limiter)
{
    while (!TAILQ_EMPTY(&limiter->queue) && limiter->free_places > 0 && !limiter->held) {
        struct place *place = TAILQ_FIRST(&limiter->queue);

        TAILQ_REMOVE(&limiter->queue, place, entry);
        limiter->free_places--;
        place->admitted = true;
        place->on_admitted(place->user);
    }
}

void limiter_hold(struct limiter *limiter, bool held)
{
    limiter->held = held;
    admit_next(limiter);
}

void limiter_enter(struct limiter *limiter, struct place *place)
{
    place->limiter = limiter;
    TAILQ_INSERT_TAIL(&limiter->queue, place, entry);
    admit_next(limiter);
}

void limiter_leave(struct place *place)
{
    struct limiter *limiter = place->limiter;

    if (!limiter)
        return;
    if (place->admitted)
        limiter->free_places++;
    else
        TAILQ_REMOVE(&limiter->queue, place, entry);
    place->limiter = NULL;
    place->admitted = false;
    admit_next(limiter);
}
