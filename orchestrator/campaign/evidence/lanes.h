/* The lanes of the pair checks, each node's ends of them, and the leaves that those hang on. */
#pragma once

#include "campaign/evidence/parts.h"

void lanes_build(struct evidence *e);
void lanes_free(struct evidence *e);

/* The node's end of a lane, or NULL. */
struct end *lanes_end_of(const struct node_state *node, size_t lane);

/* Its end of the lane of another node's `end`, if a test between the two means something. */
struct end *lanes_counterpart(const struct node_state *node, const struct end *end);

/* The rails of the node that are fit to be tested. */
struct rail_set lanes_full_load(const struct node_state *node);
