/* Standing exclusions. With --test-excluded there are none. */
#pragma once

#include "campaign/fleet/fleet.h"

/* Withholds the cards and nodes, and lists each exclusion that is obeyed. It needs the census. */
void exclusions_apply(struct fleet *fleet);

/* How many of its rails the node goes without, whether their cards are in it or not. */
size_t exclusions_count_rails(const struct fleet *fleet, size_t node);

/*
 * What --rails asks of node `a` in a pair with `b`, or by itself where `b` is NONE, given that
 * there are `available` rails: fewer, where only exclusions keep it from N.
 */
int exclusions_rails_needed(const struct fleet *fleet, size_t a, size_t b, size_t available);

/* Whether a card that is gone was excluded. It is known by any of these; NONE or NULL is none. */
bool exclusions_cover_absence(const struct fleet *fleet, size_t node, size_t rail, const char *name,
                              const char *pci);
