/* The timed stream of reads or writes on one connected endpoint. */
#pragma once

#include "agent/os/watchdog.h"
#include "agent/rdma/endpoint.h"
#include "agent/rdma/unsteady.h"

#define NS_PER_MS INT64_C(1000000)

enum {
    TRANSFER_WARM_UP_MS = 100,
    TRANSFER_WAKE_MS = 50, /* it calls watchdog_feed this often, unless a driver hangs */
    /* Of a longer gap between two looks, the rest is time in which this process did not run. */
    TRANSFER_GAP_MAX_MS = 4 * TRANSFER_WAKE_MS,
};

struct transfer_plan {
    enum rdma_test test;
    /* Of a read's or write's timed window, for all rails. They warm up till then. */
    int64_t start_ns;
    int duration_ms;
    int stall_ms;
    int64_t once_bytes;             /* if not 0, it moves only so many, once, with no warm-up */
    struct extent extent;           /* of both buffers, that it goes through; zeroed for all */
    struct unsteady_part *unsteady; /* if given, it ends once all rails are steady */
};

/*
 * Leaves nothing in flight: on success all has completed and `out` has the figures, and otherwise
 * the endpoint is halted and `err` set.
 */
enum symptom transfer_run(struct endpoint *endpoint, const struct transfer_plan *plan,
                          struct watchdog *watchdog, struct rdma_outcome *out, struct error *err);

/* Fails, with the likely cause, unless all is well with what ibv_poll_cq returned for `verb`s. */
int transfer_check_poll(const struct endpoint *endpoint, int count, const struct ibv_wc *done,
                        const char *verb, struct error *err);
