/* Small reads, one at a time. The other end takes no part, so one agent can hold both. */
#pragma once

#include "agent/rdma/transfer.h"

/*
 * Times round trips until there are enough or plan->duration_ms is over, and sets the outcome's
 * figures of latency and `bytes`. On failure the endpoint is halted and `err` set.
 */
enum symptom latency_run(struct endpoint *endpoint, const struct transfer_plan *plan,
                         struct watchdog *watchdog, struct rdma_outcome *out, struct error *err);

/* One read on each queue pair. On failure the endpoint is halted and `err` set. */
enum symptom latency_greet(struct endpoint *endpoint, int stall_ms, struct watchdog *watchdog,
                           struct error *err);

/* Sorts `count` values, at least one, and gives the least that 99% of them do not exceed. */
double latency_p99(double *values, size_t count);
