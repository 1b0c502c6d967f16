/* The ways in which a survey pairs the nodes. Each plans its pairs for this round. */
#pragma once

#include "campaign/rounds.h"

/* Nodes to be paired. */
struct line {
    size_t *nodes;
    size_t count;
};

void line_take_out(struct line *line, size_t at);

/* These may reorder the line, and overwrite part of it. */
void pairing_neighbours(struct campaign *c, struct line line, bool within_groups);
void pairing_random(struct campaign *c, struct line line);
void pairing_across(struct campaign *c, struct line line);
void pairing_third_way(struct campaign *c, struct line line);
void pairing_in_turn(struct campaign *c, size_t turn);

/* pairing_partners.c: for a line that holds nodes of --partners. */
void pairing_with_partners(struct campaign *c, struct line line, bool first, bool across);

/* Whether one of node a's latest passes was with b. */
bool pairing_have_met(const struct campaign *c, size_t a, size_t b);
size_t pairing_most_crossings(const struct campaign *c);
