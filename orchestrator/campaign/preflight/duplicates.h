/* One address on the rails of two nodes. Traffic for it reaches either, so neither is tested. */
#pragma once

#include "campaign/preflight/preflight.h"

void duplicates_judge(struct preflight *p);
