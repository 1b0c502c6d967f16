/* What is settled before the first pair: the fleet, the preflight rules, and the lanes. */
#pragma once

#include "campaign/state.h"

/* Takes in a node that has been reached. */
void prepare_admit(struct campaign *c, size_t place, const struct node_report *report);

/* Once the fleet is complete: applies the preflight rules, and lays out the lanes. */
void prepare_lanes(struct campaign *c);
