/* The ways in which a survey pairs the nodes. Each plans its pairs for this round. */
#pragma once

#include "campaign/plan/plan.h"

/* Nodes to be paired. The functions may reorder a line, and overwrite part of it. */
struct line {
    size_t *nodes;
    size_t count;
};

/* Under one leaf; and unless `within_leaves`, those that are left over with each other. */
void pairing_neighbours(struct plan *plan, struct line line, bool within_leaves);
void pairing_random(struct plan *plan, struct line line);
void pairing_across(struct plan *plan, struct line line);
void pairing_third_way(struct plan *plan, struct line line);
void pairing_in_turn(struct plan *plan, size_t turn);

/* For a line that holds nodes of --partners. */
void pairing_with_partners(struct plan *plan, struct line line, bool first, bool across);
