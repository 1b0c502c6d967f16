/* What the clients of rping and ucmatose printed. */
#pragma once

#include "agent/checks/process.h"
#include "protocol/ip.h"

enum {
    RPING_COUNT = 10
};

void rping_read(const struct process_result *ended, struct ip_result *out);
void ucmatose_read(const struct process_result *ended, struct ip_result *out);
