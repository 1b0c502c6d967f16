#include "agent/rdma/latency.h"

#include <poll.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/clock.h"
#include "common/statistics.h"

enum {
    READ_BYTES = 8,
    WARM_UP_TRIPS = 100,
    WARM_UP_PARTS = 5, /* or this part of the duration, if that ends first */
    TRIPS_MIN = 9,     /* for which a slow rail may overstay by a part of the stall time */
    OVERSTAY_PARTS = 4,
    TRIPS_MAX = 10000,
    /* No sound fabric takes so long. Later, the thread leaves its CPU to the other rails. */
    SPIN_NS = 100000,
    YIELD_NS = 20000000,
};

struct reader {
    struct endpoint *ep;
    struct watchdog *watchdog;
    int stall_ms;
    int64_t done; /* reads, which walk the first RDMA_LATENCY_BYTES of the buffers */
    int64_t longest_wait_ns;
};

static enum symptom await_read(struct reader *r, int64_t posted_ns, struct error *err)
{
    int64_t looked_ns = posted_ns, waited_ns = 0;
    struct ibv_wc done;
    int count;

    while ((count = ibv_poll_cq(r->ep->completions, 1, &done)) == 0) {
        int64_t now_ns = clock_now_ns();

        waited_ns += MIN(now_ns - looked_ns, TRANSFER_GAP_MAX_MS * NS_PER_MS);
        looked_ns = now_ns;
        if (waited_ns < SPIN_NS)
            continue;
        if (!watchdog_feed(r->watchdog) || waited_ns >= r->stall_ms * NS_PER_MS) {
            error_set(err, "a read of %d bytes did not complete in %d ms", READ_BYTES, r->stall_ms);
            return SYMPTOM_STALLED;
        }
        if (waited_ns < YIELD_NS)
            sched_yield();
        else
            poll(NULL, 0, 1);
    }
    r->longest_wait_ns = MAX(r->longest_wait_ns, waited_ns);
    if (transfer_check_poll(r->ep, count, &done, "read", err) < 0)
        return SYMPTOM_COMPLETION;
    return SYMPTOM_NONE;
}

static enum symptom read_once(struct reader *r, int qp, double *trip_ns, struct error *err)
{
    const struct endpoint *ep = r->ep;
    uint64_t offset = (uint64_t)(r->done++ * READ_BYTES % RDMA_LATENCY_BYTES);
    struct ibv_sge piece = {ep->memory.address + offset, READ_BYTES, ep->memory.region->lkey};
    struct ibv_send_wr *refused, request = {
                                     .sg_list = &piece,
                                     .num_sge = 1,
                                     .opcode = IBV_WR_RDMA_READ,
                                     .send_flags = IBV_SEND_SIGNALED,
                                     .wr.rdma = {ep->peer.address + offset, ep->peer.rkey},
                                 };
    int64_t posted_ns = clock_now_ns();
    int status = ibv_post_send(ep->qps[qp], &request, &refused);
    enum symptom symptom = SYMPTOM_COMPLETION;

    if (status)
        error_errno(err, verbs_errno(status), "the queue pair takes no more requests");
    else
        symptom = await_read(r, posted_ns, err);
    *trip_ns = (double)(clock_now_ns() - posted_ns);
    watchdog_feed(r->watchdog);
    if (symptom != SYMPTOM_NONE)
        endpoint_halt(r->ep);
    return symptom;
}

enum symptom latency_greet(struct endpoint *endpoint, int stall_ms, struct watchdog *watchdog,
                           struct error *err)
{
    struct reader r = {endpoint, watchdog, stall_ms};
    enum symptom symptom = SYMPTOM_NONE;
    double trip_ns;

    for (int qp = 0; qp < endpoint->spec.qps && symptom == SYMPTOM_NONE; qp++)
        symptom = read_once(&r, qp, &trip_ns, err);
    return symptom;
}

double latency_p99(double *values, size_t count)
{
    array_sort(values, count, sizeof *values, statistics_compare);
    return values[(count * 99 + 99) / 100 - 1];
}

static enum symptom warm_up(struct reader *r, int64_t end_ns, struct error *err)
{
    enum symptom symptom;
    double trip_ns;

    do
        symptom = read_once(r, 0, &trip_ns, err);
    while (symptom == SYMPTOM_NONE && r->done < WARM_UP_TRIPS && clock_now_ns() < end_ns);
    return symptom;
}

enum symptom latency_run(struct endpoint *endpoint, const struct transfer_plan *plan,
                         struct watchdog *watchdog, struct rdma_outcome *out, struct error *err)
{
    struct reader r = {endpoint, watchdog, plan->stall_ms};
    int64_t start_ns = clock_now_ns(), duration_ns = plan->duration_ms * NS_PER_MS;
    int64_t overstay_ns = plan->stall_ms * NS_PER_MS / OVERSTAY_PARTS;
    double *trips_ns = xcalloc(TRIPS_MAX, sizeof *trips_ns);
    enum symptom symptom = warm_up(&r, start_ns + duration_ns / WARM_UP_PARTS, err);
    size_t count = 0;

    while (symptom == SYMPTOM_NONE) {
        symptom = read_once(&r, 0, &trips_ns[count++], err);
        if (count == TRIPS_MAX ||
            clock_now_ns() - start_ns >= duration_ns + (count < TRIPS_MIN ? overstay_ns : 0))
            break;
    }
    if (symptom == SYMPTOM_NONE) {
        out->round_trips = (int)count;
        out->median_us = statistics_median(trips_ns, count) / 1e3;
        out->p99_us = latency_p99(trips_ns, count) / 1e3;
        out->stalled_ms = (int)(r.longest_wait_ns / NS_PER_MS);
        out->moved_bytes = r.done * READ_BYTES;
        out->bytes = MIN(out->moved_bytes, RDMA_LATENCY_BYTES);
    }
    free(trips_ns);
    return symptom;
}
