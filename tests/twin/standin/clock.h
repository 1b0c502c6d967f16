/*
 * A thread's modelled clock. From its first request on, CLOCK_MONOTONIC moves for that thread only
 * as the modelled card works. So a figure never depends on this machine's load, and a transfer of
 * two seconds takes milliseconds. Under --real-time, the thread also sleeps until that time.
 */
#pragma once

#include <stdint.h>

enum {
    NS_PER_MS = 1000000,
    NS_PER_S = 1000000000,
};

int64_t clock_real_ns(void);

/* Starts this thread's modelled clock at the real time, unless it runs already, and reads it. */
int64_t clock_modelled_ns(void);

/* Returns how much of the step was skipped and not slept. */
int64_t clock_advance_to(int64_t then_ns);
