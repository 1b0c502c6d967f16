/* The railcheck under test: starting it, holding it to a share of a core, and what it cost. */
#pragma once

#include <uv.h>

#include "common/text.h"

struct subject_options {
    struct strings command;
    double cpu_share; /* of one core; 0 for no limit */
    int fsync_ms;     /* added to each */
    bool on_nfs;      /* its database seems to be */
    bool parks_logs;  /* see preload/preload.c */
};

struct subject_cost {
    int status;              /* as a shell gives it */
    double user_s, system_s; /* of all its threads, and of none of its children */
    long peak_kb;
    long fsyncs; /* counted only while they are slowed */
    int64_t start_ms, end_ms;
};

/* Calls `on_end` once, after which the loop holds nothing of it. FLEET_FOLDER must be set. */
int subject_start(uv_loop_t *loop, const struct subject_options *options,
                  void (*on_end)(void *user, const struct subject_cost *cost), void *user,
                  struct error *err);
