/* Which pair checks can run, going by the programs that the nodes have. */
#pragma once

#include "campaign/preflight/preflight.h"

void programs_judge(struct preflight *p);

bool programs_present(const struct fleet_node *node, enum check check);
