/* Ports that were left out because their network carried no RDMA in a probe. */
#pragma once

#include "campaign/preflight/preflight.h"

void unfit_judge(struct preflight *p);
