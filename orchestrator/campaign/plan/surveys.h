/* The pairs that look for failures, as against those that follow one up. */
#pragma once

#include "campaign/plan/plan.h"

/* Plans the pairs that a rerun repeats, or else the next survey that --pairing asks for. */
void surveys_plan_next(struct plan *plan);

/* Whether the next survey may begin while some nodes are in other pairs, and take those later. */
bool surveys_may_overlap(const struct plan *plan);
