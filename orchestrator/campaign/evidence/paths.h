/* Two ends that keep failing together, though each passes with others. */
#pragma once

#include "campaign/evidence/parts.h"

/* Puts the failures of such pairs on a lane down to their path. */
void paths_find(const struct evidence *e, const struct lane *lane);

/* Whether the two ends of a failure should meet again, to tell their path from chance. */
bool paths_want_rematch(const struct evidence *e, const struct result *failure);
