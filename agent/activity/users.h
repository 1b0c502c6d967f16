/* The other processes that hold RDMA devices or GPUs. `top` is the folder that stands for /. */
#pragma once

#include "agent/os/sysfs.h"
#include "protocol/activity.h"

/* Both add to the `users` and the `blind` of `out`. */
void users_of_rdma(struct folder top, const struct strings *ignored_hcas, struct activity *out);
void users_of_gpus(struct folder top, struct activity *out);

/* What threads hold, before their processes have been looked up. Zero it to start. */
struct holders {
    struct device_user *items;
    size_t count;
};

/* Counts one more for a thread, which may be UNKNOWN. */
void holders_count(struct holders *holders, int thread);

/*
 * Adds them to `out` by process, without the agent's own, and frees them. Where what has no visible
 * owner `may_be_own`, it is left out as well, and `blind` says so.
 */
void holders_report(struct folder top, struct holders *holders, enum device_holding holding,
                    bool may_be_own, struct activity *out);

/* Whether a process, named as in /proc, has a file open whose name starts with `device`. */
bool process_has_open(struct folder top, const char *process, const char *device);
