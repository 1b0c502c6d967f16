/* Ports that are not active, and whether they ought to be. */
#pragma once

#include "campaign/preflight/preflight.h"

void ports_down_judge(struct preflight *p);
