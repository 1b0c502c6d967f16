#include "agent/rdma/transfer.h"

#include <poll.h>
#include <sys/param.h>

#include "agent/rdma/pace.h"
#include "common/clock.h"
#include "common/steady.h"

enum {
    POLL_MAX = 32,
    /* A rail that comes late out of its warm-up is still timed for this part of the duration. */
    LATE_WINDOW_PARTS = 4,
};

/* Only the last request of a batch asks for a completion. Its wr_id stands for the whole batch. */
union batch_id {
    uint64_t wr_id;
    struct {
        uint32_t bytes;
        uint16_t requests;
        uint16_t qp;
    };
};

struct transfer {
    struct endpoint *ep;
    const struct transfer_plan *plan;
    struct watchdog *watchdog;
    struct pace pace;
    struct phase phase;
    struct steady *steady; /* of that phase, if it may end early */
    int64_t now_ns;
    int64_t quiet_ns; /* since the last completion */
    int64_t longest_quiet_ns;
    int64_t overdue_ns; /* since the phase should have ended */
    int64_t span_bytes;
    int64_t offset;
    int64_t unposted_bytes; /* of a transfer that ends by itself */
    int64_t moved_bytes;
    int64_t flying_bytes;
    int queued[RDMA_QPS_MAX];
    int last_qp;
    bool armed;
    struct ibv_send_wr requests[PACE_BATCH_MAX];
    struct ibv_sge pieces[PACE_BATCH_MAX];
};

static const char *verb_of(const struct transfer *t)
{
    return t->plan->test == RDMA_WRITE ? "write" : "read";
}

/* The emptiest, taking equals in turn, so that one slow path does not hold the whole window. */
static int choose_qp(const struct transfer *t)
{
    int count = t->ep->spec.qps, best = (t->last_qp + 1) % count;

    for (int step = 2; step <= count; step++) {
        int qp = (t->last_qp + step) % count;

        if (t->queued[qp] < t->queued[best])
            best = qp;
    }
    return best;
}

static void prepare_requests(struct transfer *t)
{
    for (size_t i = 0; i < PACE_BATCH_MAX; i++) {
        t->pieces[i].lkey = t->ep->memory.region->lkey;
        t->requests[i] = (struct ibv_send_wr){
            .sg_list = &t->pieces[i],
            .num_sge = 1,
            .opcode = t->plan->test == RDMA_WRITE ? IBV_WR_RDMA_WRITE : IBV_WR_RDMA_READ,
            .wr.rdma.rkey = t->ep->peer.rkey,
        };
    }
}

/* Requests walk both buffers at equal offsets, and wrap at the span's end. */
static int post_batch(struct transfer *t, int qp, struct batch batch, struct error *err)
{
    union batch_id id = {.requests = (uint16_t)batch.requests, .qp = (uint16_t)qp};
    int64_t span = t->span_bytes;
    struct ibv_send_wr *refused;
    int status;

    for (int i = 0; i < batch.requests; i++) {
        struct ibv_send_wr *request = &t->requests[i];
        int64_t length = MIN(batch.request_bytes, span - t->offset);
        uint64_t place = t->plan->extent.offset + (uint64_t)t->offset;
        bool last = i == batch.requests - 1;

        t->pieces[i].addr = t->ep->memory.address + place;
        t->pieces[i].length = (uint32_t)length;
        id.bytes += (uint32_t)length;
        request->wr_id = id.wr_id;
        request->wr.rdma.remote_addr = t->ep->peer.address + place;
        request->send_flags = last ? IBV_SEND_SIGNALED : 0;
        request->next = last ? NULL : request + 1;
        t->offset = t->offset + length == span ? 0 : t->offset + length;
    }
    status = ibv_post_send(t->ep->qps[qp], t->requests, &refused);
    if (status)
        return error_errno(err, verbs_errno(status), "the queue pair takes no more requests");
    t->queued[qp] += batch.requests;
    t->flying_bytes += id.bytes;
    t->unposted_bytes -= id.bytes;
    t->last_qp = qp;
    return 0;
}

static int post_up_to(struct transfer *t, int64_t bytes, struct error *err)
{
    struct batch batch = pace_batch(&t->pace);

    while (t->flying_bytes < bytes && t->unposted_bytes > 0) {
        int qp = choose_qp(t);

        if (t->unposted_bytes < batch.requests * batch.request_bytes)
            batch.requests = (int)howmany(t->unposted_bytes, batch.request_bytes);
        if (t->queued[qp] + batch.requests > t->ep->depth)
            break;
        if (post_batch(t, qp, batch, err) < 0)
            return -1;
    }
    return 0;
}

/* Also for a stall, since some devices, such as Soft-RoCE, do not run out of retries in time. */
static int advise_on_silence(const struct endpoint *endpoint, struct error *err)
{
    struct error seen = *err;

    error_set(err, "%s: the peer did not answer; check the link, the route%s and the MTU",
              seen.text,
              endpoint->port.link_layer == IBV_LINK_LAYER_ETHERNET ? "" : ", the partition");
    return partitions_mention(&endpoint->partitions, err);
}

static const char *completion_cause(enum ibv_wc_status status)
{
    switch (status) {
    case IBV_WC_REM_ACCESS_ERR:
        return "the peer refused access to its buffer";
    case IBV_WC_REM_INV_REQ_ERR:
    case IBV_WC_REM_OP_ERR:
        return "the peer's HCA could not carry it out; see the peer's kernel log";
    case IBV_WC_LOC_PROT_ERR:
        return "the HCA could not reach its own buffer; check the IOMMU and ACS";
    case IBV_WC_WR_FLUSH_ERR:
        return "the queue pair was shut down; see the kernel log";
    default:
        return "see the kernel log";
    }
}

static int explain_completion(const struct endpoint *ep, const struct ibv_wc *done,
                              const char *verb, struct error *err)
{
    struct error seen;

    error_set(err, "a %s failed (%s, vendor code 0x%x)", verb,
              ep->verbs->wc_status_str(done->status), done->vendor_err);
    if (done->status == IBV_WC_RETRY_EXC_ERR)
        return advise_on_silence(ep, err);
    seen = *err;
    return error_set(err, "%s: %s", seen.text, completion_cause(done->status));
}

int transfer_check_poll(const struct endpoint *endpoint, int count, const struct ibv_wc *done,
                        const char *verb, struct error *err)
{
    if (count < 0)
        return error_set(err, "the completion queue failed; see the kernel log");
    for (int i = 0; i < count; i++)
        if (done[i].status != IBV_WC_SUCCESS)
            return explain_completion(endpoint, &done[i], verb, err);
    return 0;
}

/* Returns how many bytes have completed since the last call, or -1. */
static int64_t reap(struct transfer *t, struct error *err)
{
    struct ibv_wc done[POLL_MAX];
    int count = ibv_poll_cq(t->ep->completions, POLL_MAX, done);
    int64_t bytes = 0;

    if (transfer_check_poll(t->ep, count, done, verb_of(t), err) < 0)
        return -1;
    for (int i = 0; i < count; i++) {
        union batch_id id = {.wr_id = done[i].wr_id};

        t->queued[id.qp] -= id.requests;
        bytes += id.bytes;
    }
    return bytes;
}

/*
 * For when the queue was found empty. The first call only arms it, since what completed just before
 * raises no event. The window outlasts a wake-up at any speed, so there is no need to spin.
 */
static int await_completion(struct transfer *t, struct error *err)
{
    struct endpoint *ep = t->ep;
    struct ibv_cq *queue;
    void *context;

    if (!t->armed) {
        int status = ibv_req_notify_cq(ep->completions, 0);

        t->armed = true;
        return status ? error_errno(err, verbs_errno(status), "cannot wait for completions") : 0;
    }
    if (poll(&(struct pollfd){ep->channel->fd, POLLIN, 0}, 1, TRANSFER_WAKE_MS) > 0 &&
        ep->verbs->get_cq_event(ep->channel, &queue, &context) == 0) {
        ep->verbs->ack_cq_events(queue, 1);
        t->armed = false;
    }
    return 0;
}

static void account(struct transfer *t, int64_t bytes)
{
    int64_t now_ns = clock_now_ns();
    int64_t gap_ns = MIN(now_ns - t->now_ns, TRANSFER_GAP_MAX_MS * NS_PER_MS);

    t->now_ns = now_ns;
    t->longest_quiet_ns = MAX(t->longest_quiet_ns, t->quiet_ns + gap_ns);
    t->quiet_ns = bytes ? 0 : t->quiet_ns + gap_ns;
    t->overdue_ns = now_ns > t->phase.end_ns ? t->overdue_ns + gap_ns : 0;
    if (bytes == 0)
        return;
    t->flying_bytes -= bytes;
    t->moved_bytes += bytes;
    t->phase.completed_bytes += bytes;
    pace_completed(&t->pace, bytes, now_ns);
}

static int check_progress(struct transfer *t, struct error *err)
{
    const char *test = verb_of(t);
    int stall_ms = t->plan->stall_ms;

    if (!watchdog_feed(t->watchdog))
        return error_set(err, "given up");
    if (t->quiet_ns >= stall_ms * NS_PER_MS && t->moved_bytes == 0) {
        error_set(err, "no %s completed in %d ms", test, stall_ms);
        return advise_on_silence(t->ep, err);
    }
    if (t->quiet_ns >= stall_ms * NS_PER_MS)
        return error_set(err, "no %s completed for %d ms, after %lld bytes", test, stall_ms,
                         (long long)t->moved_bytes);
    if (t->overdue_ns >= (stall_ms + TRANSFER_GAP_MAX_MS) * NS_PER_MS)
        return error_set(err, "%ss all but stopped: %lld bytes were in flight %d ms after the end",
                         test, (long long)t->flying_bytes, stall_ms);
    return 0;
}

/* What is in flight then still counts, and drains at the full rate. */
static void end_if_all_are_steady(struct transfer *t, int64_t bytes)
{
    bool steady = steady_add(t->steady, bytes, t->now_ns - t->phase.start_ns);

    if (unsteady_tell(t->plan->unsteady, steady))
        t->phase.end_ns = MIN(t->phase.end_ns, t->now_ns);
}

/* Every byte that a phase counts was posted and completed within it, so no figure is too high. */
static enum symptom run_phase(struct transfer *t, int64_t end_ns, struct error *err)
{
    t->now_ns = clock_now_ns();
    t->overdue_ns = 0;
    t->phase = (struct phase){.start_ns = t->now_ns, .end_ns = MAX(end_ns, t->now_ns + 1)};
    for (;;) {
        int64_t bytes;

        if (post_up_to(t, pace_allowance(&t->pace, &t->phase, t->now_ns), err) < 0)
            return SYMPTOM_COMPLETION;
        bytes = reap(t, err);
        if (bytes < 0)
            return SYMPTOM_COMPLETION;
        account(t, bytes);
        if (t->steady)
            end_if_all_are_steady(t, bytes);
        if (t->flying_bytes == 0 && (t->now_ns >= t->phase.end_ns || t->unposted_bytes <= 0))
            return SYMPTOM_NONE;
        if (check_progress(t, err) < 0)
            return SYMPTOM_STALLED;
        if (bytes == 0 && await_completion(t, err) < 0)
            return SYMPTOM_COMPLETION;
    }
}

static enum symptom run_phases(struct transfer *t, struct steady *steady, struct error *err)
{
    int64_t start_ns = t->plan->start_ns, duration_ns = t->plan->duration_ms * NS_PER_MS;
    enum symptom symptom;

    if (t->plan->test == RDMA_READ_COLD || t->plan->once_bytes) {
        t->unposted_bytes = t->span_bytes;
        return run_phase(t, clock_now_ns() + duration_ns, err);
    }
    t->unposted_bytes = INT64_MAX;
    symptom = run_phase(t, start_ns, err);
    if (symptom != SYMPTOM_NONE)
        return symptom;
    t->steady = t->plan->unsteady ? steady : NULL;
    return run_phase(t, MAX(start_ns + duration_ns, t->now_ns + duration_ns / LATE_WINDOW_PARTS),
                     err);
}

enum symptom transfer_run(struct endpoint *endpoint, const struct transfer_plan *plan,
                          struct watchdog *watchdog, struct rdma_outcome *out, struct error *err)
{
    const struct peer *peer = &endpoint->peer;
    int64_t whole_bytes = plan->extent.length ? (int64_t)plan->extent.length : peer->span_bytes;
    struct steady steady = {0};
    struct transfer t = {.ep = endpoint,
                         .plan = plan,
                         .watchdog = watchdog,
                         .span_bytes = plan->once_bytes ? plan->once_bytes : whole_bytes};
    struct pace_limits limits = {.packet_bytes = peer->mtu_bytes,
                                 .request_bytes = MIN(peer->max_message_bytes, t.span_bytes),
                                 .qps = endpoint->spec.qps,
                                 .depth = endpoint->depth};
    enum symptom symptom;

    prepare_requests(&t);
    pace_init(&t.pace, limits, clock_now_ns());
    symptom = run_phases(&t, &steady, err);
    if (symptom != SYMPTOM_NONE) {
        endpoint_halt(endpoint);
        return symptom;
    }
    out->gbps = 8.0 * (double)t.phase.completed_bytes / (double)(t.now_ns - t.phase.start_ns);
    out->elapsed_ms = (double)(t.now_ns - t.phase.start_ns) / NS_PER_MS;
    out->stalled_ms = (int)(t.longest_quiet_ns / NS_PER_MS);
    out->moved_bytes = t.moved_bytes;
    out->bytes = MIN(t.moved_bytes, t.span_bytes);
    return SYMPTOM_NONE;
}
