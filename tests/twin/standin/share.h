/* How flows share the limits on their way: ports, PCIe links and memory. */
#pragma once

#include "tests/twin/standin/crew.h"

/* The max-min fair rate of the first of these flows, in Gb/s of payload. */
double share_gbps(const struct flow *flows, size_t count);
