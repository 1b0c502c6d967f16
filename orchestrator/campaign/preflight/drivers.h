/* Cards that have no RDMA device for want of a driver, even where every node is like that. */
#pragma once

#include "campaign/preflight/preflight.h"

void drivers_judge(struct preflight *p);
