#include "runner/forecast.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    /* How many transfers of --duration each check makes. */
    RDMA_TRANSFERS = 4,
    TCP_TRANSFERS = 2,
    OTHERS_MS = 2000, /* connecting, pings and the short transfers */
};

void forecast_start_round(struct forecast *forecast, size_t first_pair, size_t pairs)
{
    free(forecast->started_ms);
    forecast->started_ms = xcalloc(pairs, sizeof *forecast->started_ms);
    forecast->first_pair = first_pair;
    forecast->pairs = pairs;
    forecast->ended = 0;
}

/* NULL for a pair that is over: a verdict may change one afterwards, even rounds later. */
static int64_t *start_of(const struct forecast *forecast, size_t pair)
{
    size_t place = pair - forecast->first_pair;

    return place < forecast->pairs && forecast->started_ms[place] != UNKNOWN
               ? &forecast->started_ms[place]
               : NULL;
}

void forecast_start_pair(struct forecast *forecast, size_t pair, int64_t now_ms)
{
    int64_t *started_ms = start_of(forecast, pair);

    if (started_ms && *started_ms == 0)
        *started_ms = now_ms;
}

void forecast_end_pair(struct forecast *forecast, size_t pair, bool passed, int64_t now_ms)
{
    int64_t *started_ms = start_of(forecast, pair);

    if (!started_ms)
        return;
    if (passed && *started_ms) {
        forecast->passed_ms += now_ms - *started_ms;
        forecast->passed++;
    }
    *started_ms = UNKNOWN;
    forecast->ended++;
}

static int64_t planned_ms(const struct settings *s)
{
    int64_t rdma_ms = s->duration_ms < 0 ? RDMA_DURATION_MS : s->duration_ms;
    int64_t tcp_ms = s->duration_ms < 0 ? TCP_DURATION_MS : s->duration_ms;
    int tcp_checks = settings_want(s, CHECK_IPERF3) + settings_want(s, CHECK_TCP);

    return (settings_want(s, CHECK_RDMA) ? RDMA_TRANSFERS * rdma_ms + s->soak_ms : 0) +
           tcp_ms * TCP_TRANSFERS * tcp_checks + OTHERS_MS;
}

int64_t forecast_left_ms(const struct forecast *forecast, const struct settings *settings,
                         int64_t now_ms)
{
    int64_t pair_ms =
        forecast->passed ? forecast->passed_ms / forecast->passed : planned_ms(settings);
    int64_t running = 0, waiting = 0, longest_ms = 0, left_ms;

    for (size_t i = 0; i < forecast->pairs; i++) {
        waiting += forecast->started_ms[i] == 0;
        running += forecast->started_ms[i] > 0;
        if (forecast->started_ms[i] > 0)
            longest_ms = MAX(longest_ms, forecast->started_ms[i] + pair_ms - now_ms);
    }
    left_ms = running ? longest_ms + (waiting + running - 1) / running * pair_ms : 0;
    return left_ms ? left_ms : UNKNOWN;
}

void forecast_free(struct forecast *forecast)
{
    free(forecast->started_ms);
    *forecast = (struct forecast){0};
}
