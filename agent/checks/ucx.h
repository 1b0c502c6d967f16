/* What a client of ucx_perftest printed as CSV. */
#pragma once

#include "agent/checks/process.h"
#include "protocol/ip.h"

/* For a client that was stopped once it had reported enough. IP_UNREACHABLE: it did not connect. */
void ucx_read(const struct ip_step *step, const struct process_result *ended,
              struct ip_result *out);
