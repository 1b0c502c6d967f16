/* --expect and --baseline, on how a node is set up: MTUs, subnets, PCIe, kernel and GPUs.
 */
#pragma once

#include "campaign/preflight/preflight.h"

void setup_judge(struct preflight *p, size_t node);
