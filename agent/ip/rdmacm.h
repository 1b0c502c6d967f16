/* The rping and ucmatose tests, and what their clients print. */
#pragma once

#include "agent/ip/path.h"
#include "agent/os/process.h"

enum {
    RPING_COUNT = 10
};

void rping_read(const struct process_result *ended, struct ip_result *out);
void ucmatose_read(const struct process_result *ended, struct ip_result *out);

extern const struct ip_ops rping_ops, ucmatose_ops;
