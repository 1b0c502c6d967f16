/* HCAs that --hca names, and that a node does not have. */
#pragma once

#include "campaign/preflight/preflight.h"

void named_judge(struct preflight *p);
