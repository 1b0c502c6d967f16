/*
 * Which transfers run at once. Each thread has a clock of its own, so time cannot tell. A crew is
 * the threads that one thread starts before it next waits for any, and their transfers count as
 * simultaneous.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
    CREW_MAX = 256
};

struct flow {
    int source, sink; /* ports, or NONE where nothing gets through */
    bool source_cached, sink_cached;
};

/*
 * Sets this thread's flow. The first call waits until each of the crew has set its own, or ended.
 * Fills `all`, which holds CREW_MAX, with this thread's flow and then the others', and counts them.
 */
size_t crew_meet(struct flow own, struct flow *all);
