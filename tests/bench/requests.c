/*
 * The engine's CPU time for each work request, on a stand-in for libibverbs that moves nothing and
 * completes at once. Its peer is the barest loop on the same stand-in: a post and a poll a request.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "agent/rdma/path.h"
#include "agent/rdma/request.h"
#include "agent/rdma/transfer.h"
#include "common/clock.h"
#include "common/statistics.h"
#include "tests/unit/rdma/standin.h"

enum {
    REQUEST_BYTES = 64 << 10,
    BUFFER_BYTES = 16 << 20,
    RUNS = 5,
    RUN_MS = 400,
    BARE_REQUESTS = 10000000,
    STALL_MS = 3000,
};

static const double target_gbps = 800, target_cores = 0.25;

struct run {
    struct endpoint *endpoint;
    enum rdma_test test;
    int64_t cost_ps; /* of one request, or 0 with `err` set */
    struct error err;
};

static int64_t cpu_ns(void)
{
    struct timespec used;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * 1000000000 + used.tv_nsec;
}

/* Counting by bytes charges the engine for any request that is smaller than REQUEST_BYTES. */
static void run_engine(void *data, struct watchdog *watchdog)
{
    struct run *run = data;
    struct transfer_plan plan = {run->test, clock_now_ns(), RUN_MS, STALL_MS};
    struct standin_hca *hca = &standin_hcas[0];
    struct rdma_outcome outcome;
    int64_t start_ns = cpu_ns();

    hca->requested_bytes = hca->longest_request = 0;
    if (transfer_run(run->endpoint, &plan, watchdog, &outcome, &run->err) != SYMPTOM_NONE)
        return;
    if (hca->longest_request != REQUEST_BYTES || hca->requested_bytes != outcome.moved_bytes)
        error_set(&run->err, "the engine did not post what it counted, in requests of 64 KiB");
    else
        run->cost_ps = (cpu_ns() - start_ns) * 1000 / (outcome.moved_bytes / REQUEST_BYTES);
}

static void run_bare_loop(void *data, struct watchdog *watchdog)
{
    struct run *run = data;
    struct ibv_sge piece = {.length = REQUEST_BYTES};
    struct ibv_send_wr *refused,
        request = {.sg_list = &piece, .num_sge = 1, .send_flags = IBV_SEND_SIGNALED};
    int64_t start_ns = cpu_ns();
    struct ibv_wc done;

    (void)watchdog;
    for (int i = 0; i < BARE_REQUESTS; i++) {
        if (ibv_post_send(run->endpoint->qps[0], &request, &refused) ||
            ibv_poll_cq(run->endpoint->completions, 1, &done) != 1) {
            error_set(&run->err, "the stand-in refused a request");
            return;
        }
    }
    run->cost_ps = (cpu_ns() - start_ns) * 1000 / BARE_REQUESTS;
}

/* Prints the median of RUNS, and returns the cores that target_gbps takes, or -1. */
static double measure(const char *label, void (*work)(void *, struct watchdog *), struct run run)
{
    double costs_ps[RUNS];
    double cost_ns, cores;

    for (size_t i = 0; i < RUNS; i++) {
        struct watchdog *watchdog;

        run.cost_ps = 0;
        if (watchdog_start((struct watchdog_spec){work, NULL, &run, INT32_MAX}, &watchdog,
                           &run.err) < 0 ||
            !watchdog_finish(watchdog) || !run.cost_ps) {
            fprintf(stderr, "%s: %s\n", label, run.err.text);
            return -1;
        }
        costs_ps[i] = (double)run.cost_ps;
    }
    cost_ns = statistics_median(costs_ps, RUNS) / 1000;
    cores = cost_ns * target_gbps / (8.0 * REQUEST_BYTES);
    printf("%-12s %6.1f ns a request, %5.2f%% of a core at %g Gb/s\n", label, cost_ns, 100 * cores,
           target_gbps);
    return cores;
}

/* One rail with the agent's own defaults, connected to itself. */
static int open_rail(struct endpoint **out, struct error *err)
{
    struct rdma_port port = {.hca = standin_hcas[0].device.name, .port = 1, .numa = UNKNOWN};
    struct message request = {
        .kind = MESSAGE_RDMA_OPEN,
        .body.rdma_open = {0, BUFFER_BYTES, UNKNOWN, UNKNOWN, UNKNOWN, &port, 1}};
    struct endpoint_spec spec = request_spec(&request, 0);
    struct rdma_endpoint offer = {0};
    const struct verbs *verbs;
    int status;

    standin_load(&verbs, err);
    if (endpoint_open(verbs, &spec, out, err) != SYMPTOM_NONE)
        return -1;
    status = path_offer(*out, &offer, err) < 0 ? -1 : path_connect(*out, &offer, STALL_MS, err);
    schema_free(&rdma_endpoint_schema, &offer);
    return status;
}

int main(void)
{
    struct endpoint *endpoint = NULL;
    double read, write, bare;
    struct error err;
    bool met;

    standin_reset();
    standin_hcas[0].loses_data = true;
    standin_hcas[0].port.max_msg_sz = REQUEST_BYTES;
    if (open_rail(&endpoint, &err) < 0) {
        fprintf(stderr, "%s\n", err.text);
        endpoint_destroy(endpoint);
        return 2;
    }
    read = measure("read", run_engine, (struct run){endpoint, RDMA_READ});
    write = measure("write", run_engine, (struct run){endpoint, RDMA_WRITE});
    bare = measure("bare loop", run_bare_loop, (struct run){endpoint});
    endpoint_destroy(endpoint);
    if (read < 0 || write < 0 || bare < 0)
        return 2;
    met = read <= target_cores && write <= target_cores;
    printf("at most %g%% of a core: %s\n", 100 * target_cores, met ? "met" : "NOT MET");
    return !met;
}
