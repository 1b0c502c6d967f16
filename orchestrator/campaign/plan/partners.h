/* Gives each node that needs one the partner whose result will say the most, and a near one. */
#pragma once

#include "campaign/plan/plan.h"

void partners_plan(struct plan *plan);
