/* The timed stream of reads or writes on one connected endpoint. */
#pragma once

#include "agent/rdma/endpoint.h"
#include "agent/rdma/job.h"

enum {
    TRANSFER_WARM_UP_MS = 100,
    TRANSFER_WAKE_MS = 50, /* it calls job_alive this often, unless a driver hangs */
};

struct transfer_plan {
    enum rdma_test test;
    int64_t
        start_ns; /* of the timed window, the same for all rails. The warm-up lasts till then. */
    int duration_ms;
    int stall_ms;
};

struct transfer_result {
    double gbps;
    int64_t bytes; /* how much of the buffer, from its start, was moved */
};

/*
 * Leaves nothing in flight: on success all has completed, and otherwise the endpoint is halted and
 * `err` set.
 */
enum symptom transfer_run(struct endpoint *endpoint, const struct transfer_plan *plan,
                          struct job *job, struct transfer_result *out, struct error *err);
