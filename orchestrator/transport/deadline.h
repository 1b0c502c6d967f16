/*
 * A timer that does not count the time in which this process was stopped or behind with its work.
 * It runs in 128 slices, and one that ends late counts as two at most. So however slow the loop
 * is, it polls 64 times before a deadline of a second or more expires.
 */
#pragma once

#include <uv.h>

typedef void deadline_fn(void *user);

struct deadline {
    uv_timer_t timer;
    int64_t left_ms, slice_ms;
    uint64_t slice_started_ms;
    deadline_fn *callback;
    void *user;
};

void deadline_init(struct deadline *deadline, uv_loop_t *loop, void *user);

/* Replaces the one before. It never calls back at once. */
void deadline_start(struct deadline *deadline, int64_t delay_ms, deadline_fn *on_expired);

/* The time that is left stays as it is until the deadline is resumed. */
void deadline_pause(struct deadline *deadline);
void deadline_resume(struct deadline *deadline);

int64_t deadline_left_ms(const struct deadline *deadline);

/* Its memory may be freed in `on_closed`. */
void deadline_close(struct deadline *deadline, deadline_fn *on_closed);
