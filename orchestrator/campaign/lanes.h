/* The lanes of the pair checks, and each node's ends of them. */
#pragma once

#include "campaign/state.h"

/* `checks` has a bit for each pair check that is to run where it can. */
void lanes_build(struct campaign *c, unsigned checks);

/* The node's end of a lane, or NULL. */
struct end *lanes_end_of(const struct node *node, size_t lane);

/* Its end of the lane of another node's `end`, if a test between the two means something. */
struct end *lanes_counterpart(const struct node *node, const struct end *end);
