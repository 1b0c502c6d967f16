/* RoCE ports that lack the IP address which their peers have. */
#pragma once

#include "campaign/preflight/preflight.h"

void addresses_judge(struct preflight *p, size_t node);
