/*
 * When a transfer has gone on for long enough. Its figure is all bytes over all time, so what its
 * start costs shrinks as it goes on. A figure that has not moved since half of the time is
 * therefore close to that of a far longer transfer. No I/O and no clock.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    STEADY_SLICE_MS = 25,
    STEADY_LEAST_MS = 200,
    STEADY_MOST_MS = 10000,      /* after which the answer no longer changes */
    STEADY_LEAST_ARRIVALS = 100, /* so that no single one is over 1% of the figure */
};

/* For a program that cannot be ended early: a short run, and the intervals of it that count. */
enum {
    STEADY_RUN_S = 2,
    STEADY_INTERVAL_MS = 200,
    STEADY_FIRST_INTERVAL = 5, /* TCP has a second to start */
    STEADY_INTERVALS = 4, /* In the run's last one, others that share the link may have ended. */
};

/* Zero it to start. */
struct steady {
    /*
     * For each slice of time, the highest figure since the start. Bytes are known only some time
     * after they have moved, so the highest is the truest.
     */
    float bytes_per_ns[STEADY_MOST_MS / STEADY_SLICE_MS + 1];
    int slices; /* that have ended */
    int arrivals;
    int64_t bytes;
    bool is_steady;
};

/* `bytes`, which may be 0, have newly arrived, so long after the start. Returns `is_steady`. */
bool steady_add(struct steady *steady, int64_t bytes, int64_t elapsed_ns);

/*
 * The mean of those intervals' rates, if each half of them is within 1% of it and each one within
 * 3%; else NAN. Several programs cut their intervals at slightly different times, so the sum of one
 * interval may have bytes that its neighbour lacks.
 */
double steady_mean(const double rates[STEADY_INTERVALS]);
