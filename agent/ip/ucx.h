/* The tests of ucx_perftest, and what its clients print as CSV. */
#pragma once

#include "agent/ip/path.h"
#include "agent/os/process.h"

/* For a client that was stopped once it had reported enough. IP_UNREACHABLE: it did not connect. */
void ucx_read(const struct ip_step *step, const struct process_result *ended,
              struct ip_result *out);

extern const struct ip_ops ucx_ops;
