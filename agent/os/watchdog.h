/* Work on a thread of its own, which can be given up when a driver never returns. */
#pragma once

#include <stdbool.h>

#include "common/error.h"

struct watchdog;

struct watchdog_spec {
    void (*run)(void *data, struct watchdog *watchdog);
    void (*discard)(void *data); /* called on that thread, if `run` returns too late */
    void *data;
    int limit_ms; /* how long `run` may go without watchdog_feed */
};

/* On success the thread has `data` until watchdog_finish, which must follow. */
int watchdog_start(struct watchdog_spec spec, struct watchdog **out, struct error *err);

/* For `run`: starts its limit afresh. Returns false once the work has been given up. */
bool watchdog_feed(struct watchdog *watchdog);

/*
 * Waits for `run` and frees the watchdog. Returns true with `data` the caller's again, or false if
 * the limit was reached: the caller must then never touch `data`.
 */
bool watchdog_finish(struct watchdog *watchdog);
