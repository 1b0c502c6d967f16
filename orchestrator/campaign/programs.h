/* Which pair checks can run, going by the programs that the nodes have. */
#pragma once

#include "campaign/state.h"

bool programs_present(const struct node *node, enum check check);

/* Reports what is lacking, and returns a bit for each check that is to run where it can. */
unsigned programs_judge(struct campaign *c);
