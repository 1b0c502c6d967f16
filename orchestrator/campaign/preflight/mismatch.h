/*
 * What a rail has that is unlike its peers': rate, PCIe links, FEC, firmware, driver, MTU, GID
 * index.
 */
#pragma once

#include "campaign/preflight/preflight.h"

void mismatch_judge(struct preflight *p);
