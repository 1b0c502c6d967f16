/*
 * Measures how long an event loop has waited for nodes. Time in which this process was busy, or
 * stopped, is not the nodes' doing, so their deadlines run on this and not on the clock.
 */
#pragma once

#include <uv.h>

enum {
    STOPWATCH_READ_MS = 1000 /* it must be read this often: a far longer gap is taken for a stop */
};

struct stopwatch {
    uv_loop_t *loop;
    uint64_t read_ns; /* when it was last read */
    uint64_t idle_ns; /* the loop's own count at that time */
    uint64_t waited_ns;
};

void stopwatch_start(struct stopwatch *stopwatch, uv_loop_t *loop);

/* Since the start. A tenth of the busy time counts too, so that every wait ends. */
int64_t stopwatch_ms(struct stopwatch *stopwatch);
