#include "runner/stopwatch.h"

#include <sys/param.h>

#define NS_PER_MS UINT64_C(1000000)
#define GAP_MAX_NS (2 * NS_PER_MS * STOPWATCH_READ_MS)

enum {
    BUSY_DIVISOR = 10
};

void stopwatch_start(struct stopwatch *stopwatch, uv_loop_t *loop)
{
    uv_loop_configure(loop, UV_METRICS_IDLE_TIME);
    *stopwatch = (struct stopwatch){loop, uv_hrtime(), uv_metrics_idle_time(loop)};
}

int64_t stopwatch_ms(struct stopwatch *stopwatch)
{
    uint64_t now_ns = uv_hrtime(), all_idle_ns = uv_metrics_idle_time(stopwatch->loop);
    uint64_t gap_ns = now_ns - stopwatch->read_ns;
    /* A process that is stopped while it waits looks idle. */
    uint64_t idle_ns = gap_ns > GAP_MAX_NS ? 0 : MIN(all_idle_ns - stopwatch->idle_ns, gap_ns);

    stopwatch->waited_ns += idle_ns + (MIN(gap_ns, GAP_MAX_NS) - idle_ns) / BUSY_DIVISOR;
    stopwatch->read_ns = now_ns;
    stopwatch->idle_ns = all_idle_ns;
    return (int64_t)(stopwatch->waited_ns / NS_PER_MS);
}
