/* The agent's own equal of iperf3. The streams carry nothing but payload. */
#pragma once

#include "agent/ip/path.h"

extern const struct ip_ops tcp_ops;
