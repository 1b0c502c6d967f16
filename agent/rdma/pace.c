#include "agent/rdma/pace.h"

#include <sys/param.h>

enum {
    BATCHES_MIN = 16, /* in a full window */
    BATCHES_PER_QP = 4,
    PACKETS_MIN = 2,
    /* Not sooner, as a busy host delays completions too; not later, or requests are resent. */
    SHRINK_AT_HORIZONS = 2,
};

static void set_window(struct pace *pace, int64_t bytes)
{
    const struct pace_limits *limits = &pace->limits;
    int64_t queues_hold = limits->request_bytes * limits->depth * limits->qps;

    bytes = MAX(bytes, PACKETS_MIN * limits->packet_bytes);
    pace->window_bytes = MIN(bytes, MIN(queues_hold, PACE_WINDOW_BYTES_MAX));
}

void pace_init(struct pace *pace, struct pace_limits limits, int64_t now_ns)
{
    limits.request_bytes = MIN(limits.request_bytes, PACE_REQUEST_BYTES_MAX);
    limits.packet_bytes = MIN(limits.packet_bytes, limits.request_bytes);
    *pace = (struct pace){.limits = limits, .epoch_start_ns = now_ns};
    set_window(pace, 0);
}

void pace_completed(struct pace *pace, int64_t bytes, int64_t now_ns)
{
    int64_t elapsed_ns = now_ns - pace->epoch_start_ns, per_horizon;

    pace->epoch_bytes += bytes;
    if (elapsed_ns < PACE_HORIZON_NS) {
        /* From the start, this doubles the window with every round trip. */
        set_window(pace, MAX(pace->window_bytes, pace->epoch_bytes));
        return;
    }
    per_horizon = (int64_t)((double)pace->epoch_bytes * PACE_HORIZON_NS / (double)elapsed_ns);
    if (per_horizon * SHRINK_AT_HORIZONS < pace->window_bytes)
        set_window(pace, pace->window_bytes / 2);
    else
        set_window(pace, MAX(pace->window_bytes, per_horizon));
    pace->epoch_start_ns = now_ns;
    pace->epoch_bytes = 0;
}

struct batch pace_batch(const struct pace *pace)
{
    const struct pace_limits *limits = &pace->limits;
    int64_t bytes = pace->window_bytes / MAX(BATCHES_MIN, BATCHES_PER_QP * limits->qps);
    int64_t request = limits->packet_bytes;
    int most = MIN(PACE_BATCH_MAX, limits->depth / BATCHES_PER_QP);

    while (request * 2 <= bytes && request < limits->request_bytes)
        request *= 2;
    request = MIN(request, limits->request_bytes);
    return (struct batch){.requests = (int)MAX(1, MIN(bytes / request, most)),
                          .request_bytes = request};
}

int64_t pace_allowance(const struct pace *pace, const struct phase *phase, int64_t now_ns)
{
    double drainable;

    if (now_ns >= phase->end_ns)
        return 0;
    /* Early on, one late completion would say little about the rate. */
    if (now_ns - phase->start_ns <= phase->end_ns - now_ns)
        return pace->window_bytes;
    drainable = (double)phase->completed_bytes * (double)(phase->end_ns - now_ns) /
                (double)(now_ns - phase->start_ns);
    return MIN(pace->window_bytes, (int64_t)drainable + 1);
}
