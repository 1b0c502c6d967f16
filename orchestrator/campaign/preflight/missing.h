/* Rails that similar nodes have and this one lacks, and those that few of them have. */
#pragma once

#include "campaign/preflight/preflight.h"

void missing_judge(struct preflight *p, size_t node);
