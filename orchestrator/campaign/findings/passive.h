/*
 * What --passive has seen. A job loads the similar rails of a node evenly, so a port that carries
 * much less than those stands out. That is a lead and no verdict: its peer, the path or the job
 * itself may be the cause.
 */
#pragma once

#include "campaign/findings/filing.h"

void passive_draw(struct findings *f);
