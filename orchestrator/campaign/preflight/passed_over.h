/*
 * A node whose better cards are all idle. Its lesser ports may pass, and that does not make it
 * good.
 */
#pragma once

#include "campaign/preflight/preflight.h"

void passed_over_judge(struct preflight *p, size_t node);
