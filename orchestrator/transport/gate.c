#include "transport/gate.h"

#include <stddef.h>

void gate_init(struct gate *gate, int places)
{
    gate->free_places = places;
    gate->held = false;
    TAILQ_INIT(&gate->queue);
}

static void admit_next(struct gate *gate)
{
    while (!TAILQ_EMPTY(&gate->queue) && gate->free_places > 0 && !gate->held) {
        struct ticket *ticket = TAILQ_FIRST(&gate->queue);

        TAILQ_REMOVE(&gate->queue, ticket, entry);
        gate->free_places--;
        ticket->admitted = true;
        ticket->on_admitted(ticket->user);
    }
}

void gate_hold(struct gate *gate, bool held)
{
    gate->held = held;
    admit_next(gate);
}

void gate_enter(struct gate *gate, struct ticket *ticket)
{
    ticket->gate = gate;
    TAILQ_INSERT_TAIL(&gate->queue, ticket, entry);
    admit_next(gate);
}

void gate_leave(struct ticket *ticket)
{
    struct gate *gate = ticket->gate;

    if (!gate)
        return;
    if (ticket->admitted)
        gate->free_places++;
    else
        TAILQ_REMOVE(&gate->queue, ticket, entry);
    ticket->gate = NULL;
    ticket->admitted = false;
    admit_next(gate);
}
