/* The login's hard limit on locked memory, without which no RDMA job starts. */
#pragma once

#include "campaign/preflight/preflight.h"

void memlock_judge(struct preflight *p);
