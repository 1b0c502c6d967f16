/* Each of these plans a pair, with the lanes that are of use in it. */
#pragma once

#include "campaign/plan/plan.h"

/* A survey has all rails, needed or not. `far` says that it is meant to cross the spine. */
void legs_plan_survey(struct plan *plan, size_t a, size_t b, bool far);
void legs_plan_follow_up(struct plan *plan, size_t a, size_t b, bool far);
void legs_plan_alone(struct plan *plan, size_t slow, size_t partner);

/* A node without a partner sends from each HCA to its next. */
void legs_plan_loopback(struct plan *plan, size_t place);

/* The experiments on a kind of node: between two nodes, and then on each by itself. */
void legs_plan_limit(struct plan *plan, size_t a, size_t b);
