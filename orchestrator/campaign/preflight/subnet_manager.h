/* InfiniBand ports that have a link and stay in INIT on every node. No node is at fault. */
#pragma once

#include "campaign/preflight/preflight.h"

void subnet_manager_judge(struct preflight *p);
