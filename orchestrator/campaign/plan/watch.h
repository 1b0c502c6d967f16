/* --passive: all nodes read their counters over one window, under whatever runs there. */
#pragma once

#include "campaign/plan/plan.h"

/* Whether --passive reads the port's counters. */
static inline bool watch_covers(const struct hca_state *port)
{
    return port->use == USE_READY || port->use == USE_UNTESTABLE;
}

int watch_window_ms(const struct settings *settings);

/* Starts a job for each node that has such ports, and returns all by node. Its `pair` is its node.
 */
struct job *watch_start(const struct plan *plan);

/* The port that a lane of such a job stands for. */
size_t watch_port_of(const struct evidence *e, const struct job *job, size_t lane);

/* Accepts NULL. */
void watch_free(struct job *jobs, size_t count);
