/* Standing exclusions. With --test-excluded there are none. */
#pragma once

#include "campaign/state.h"

/* Takes the cards out of use, and records each exclusion that is obeyed. */
void standing_apply(struct campaign *c);

/* Whether the node was not logged in to for that reason, which leaves nothing open. */
bool standing_withholds_node(const struct campaign *c, size_t node);
bool standing_withholds_hca(const struct hca *hca);

/* How many of its rails the node goes without, whether their cards are in it or not. */
size_t standing_withheld_rails(const struct campaign *c, size_t place);

/*
 * What --rails asks of node `a` in a pair with `b`, or by itself where `b` is NONE, given that
 * there are `available` rails: fewer, where only exclusions keep it from N.
 */
int standing_rails_needed(const struct campaign *c, size_t a, size_t b, size_t available);

/* Whether the finding only says that an excluded card has been taken out. */
bool standing_excuses(const struct campaign *c, const struct finding *finding);
