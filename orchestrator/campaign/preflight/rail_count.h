/* Nodes with fewer usable rails than the options ask for, where no other finding says why. */
#pragma once

#include "campaign/preflight/preflight.h"

void rail_count_judge(struct preflight *p, size_t node);
