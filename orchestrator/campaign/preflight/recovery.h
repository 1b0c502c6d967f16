/* Cards without working firmware. Only PCI shows them, so no peer is needed to tell. */
#pragma once

#include "campaign/preflight/preflight.h"

void recovery_judge(struct preflight *p, size_t node);
