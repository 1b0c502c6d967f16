#include "transport/deadline.h"

#include <sys/param.h>

enum {
    SLICE_COUNT = 128,
    SLICE_LEAST_MS = 8
};

void deadline_init(struct deadline *deadline, uv_loop_t *loop, void *user)
{
    *deadline = (struct deadline){.user = user};
    uv_timer_init(loop, &deadline->timer);
    deadline->timer.data = deadline;
}

static int64_t left_after_slice_ms(const struct deadline *deadline)
{
    int64_t passed_ms = (int64_t)(uv_now(deadline->timer.loop) - deadline->slice_started_ms);

    return MAX(deadline->left_ms - MIN(passed_ms, 2 * deadline->slice_ms), 0);
}

static void on_slice_over(uv_timer_t *timer)
{
    struct deadline *deadline = timer->data;

    deadline->left_ms = left_after_slice_ms(deadline);
    if (deadline->left_ms)
        deadline_resume(deadline);
    else
        deadline->callback(deadline->user);
}

/* No uv_update_time: with a clock that moved, libuv would run slice after slice without polling. */
void deadline_resume(struct deadline *deadline)
{
    deadline->slice_started_ms = uv_now(deadline->timer.loop);
    uv_timer_start(&deadline->timer, on_slice_over,
                   (uint64_t)MIN(deadline->left_ms, deadline->slice_ms), 0);
}

void deadline_start(struct deadline *deadline, int64_t delay_ms, deadline_fn *on_expired)
{
    deadline->left_ms = MAX(delay_ms, 0);
    deadline->slice_ms = MAX(delay_ms / SLICE_COUNT, SLICE_LEAST_MS);
    deadline->callback = on_expired;
    deadline_resume(deadline);
}

int64_t deadline_left_ms(const struct deadline *deadline)
{
    return uv_is_active((const uv_handle_t *)&deadline->timer) ? left_after_slice_ms(deadline)
                                                               : deadline->left_ms;
}

void deadline_pause(struct deadline *deadline)
{
    deadline->left_ms = deadline_left_ms(deadline);
    uv_timer_stop(&deadline->timer);
}

static void on_timer_closed(uv_handle_t *timer)
{
    struct deadline *deadline = timer->data;

    deadline->callback(deadline->user);
}

void deadline_close(struct deadline *deadline, deadline_fn *on_closed)
{
    deadline->callback = on_closed;
    uv_close((uv_handle_t *)&deadline->timer, on_timer_closed);
}
