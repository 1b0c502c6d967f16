/* Ports that libibverbs cannot open and use. */
#pragma once

#include "campaign/preflight/preflight.h"

void verbs_judge(struct preflight *p, size_t node);
