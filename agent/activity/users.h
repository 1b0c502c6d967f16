/* The other processes that hold RDMA devices or GPUs. `top` is the folder that stands for /. */
#pragma once

#include "agent/os/sysfs.h"
#include "protocol/activity.h"

/* Both add to the `users` and the `blind` of `out`. */
void users_of_rdma(struct folder top, const struct strings *ignored_hcas, struct activity *out);
void users_of_gpus(struct folder top, struct activity *out);
