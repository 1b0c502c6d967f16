/*
 * The verdict on one end. A failure counts against an end only where its partner has shown that it
 * can do better. The end is convicted when those failures are too many for chance.
 */
#pragma once

#include "campaign/evidence/parts.h"

/* Whether this trouble of the result counts towards convicting the end. */
bool cards_is_charged(const struct result *result, const struct end *end, enum trouble trouble);

/* Whether a failure between these two could be an uplink's, for all that is known. */
bool cards_reach_is_unproved(const struct end *end, const struct end *partner);

/* Whether `other` is close in the inventory, on a side on which the end has not failed nearby. */
bool cards_is_missing_neighbour(const struct evidence *e, const struct end *end,
                                const struct end *other);

/* Convicts the end, or finds what it would take. */
void cards_convict(const struct evidence *e, struct end *end);

/* The aspects of the result for which the end is still one of those to look at. */
unsigned cards_accused_of(const struct evidence *e, const struct result *result,
                          const struct end *end);

/* Sets the standing of an end that is not convicted, once each failure has its account. */
void cards_settle(const struct evidence *e, struct end *end);

/* How many connections show that an end does not have this trouble now and then. */
int cards_retests_after(enum trouble trouble);
