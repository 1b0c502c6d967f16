/* --expect and --baseline: a reference from outside, for what is wrong on all nodes alike. */
#pragma once

#include "campaign/preflight/preflight.h"

void expect_judge(struct preflight *p, size_t node);
