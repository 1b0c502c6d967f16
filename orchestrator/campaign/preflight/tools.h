/* The `tools` check. */
#pragma once

#include "campaign/preflight/preflight.h"

void tools_judge(struct preflight *p);
