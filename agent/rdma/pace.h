/*
 * How much a transfer keeps in flight: what the rail moves in PACE_HORIZON_NS, so that a fast rail
 * never runs dry, and a slow one shows steady progress and drains soon. No I/O and no clock.
 */
#pragma once

#include <stdint.h>

enum {
    PACE_HORIZON_NS = 100000000,
    PACE_WINDOW_BYTES_MAX = 128 << 20, /* 1.3 ms at 800 Gb/s, which outlasts a thread's wake-up */
    PACE_REQUEST_BYTES_MAX =
        1 << 20, /* each request costs the wire a reply or an acknowledgement */
    PACE_BATCH_MAX = 64,
};

struct pace_limits {
    int64_t packet_bytes;  /* the path's MTU: a smaller request would waste the wire */
    int64_t request_bytes; /* the most that one request can carry */
    int qps;
    int depth; /* requests that one queue pair holds */
};

/* Requests that are posted together on one queue pair, and complete as one. */
struct batch {
    int requests;
    int64_t request_bytes;
};

struct pace {
    struct pace_limits limits;
    int64_t window_bytes; /* the most to have in flight */
    int64_t epoch_start_ns;
    int64_t epoch_bytes;
};

/* A stretch of a transfer that starts and ends with nothing in flight. */
struct phase {
    int64_t start_ns;
    int64_t end_ns;
    int64_t completed_bytes;
};

void pace_init(struct pace *pace, struct pace_limits limits, int64_t now_ns);
void pace_completed(struct pace *pace, int64_t bytes, int64_t now_ns);

/* The shape of the next batch. It always fits an empty window and an empty queue pair. */
struct batch pace_batch(const struct pace *pace);

/* How much to have in flight now: the window, and less when the phase could not drain it in time.
 */
int64_t pace_allowance(const struct pace *pace, const struct phase *phase, int64_t now_ns);
