/*
 * Which slots are one rail, where no subnet tells. A guess comes first, by name and then by
 * position. Probes confirm it, or find the port that each slot does reach.
 */
#pragma once

#include "campaign/fleet/probe.h"

struct matching;

/* Puts each port that can be a rail on one, by the facts and by guess. */
struct matching *matching_start(struct fleet *fleet);

/* Adds no probe when nothing is left to learn. */
void matching_plan(struct matching *m, struct probes *out);
void matching_take(struct matching *m, const struct probes *probes);

/* Takes back the guesses that probes have put in doubt, and frees `m`. Accepts NULL. */
void matching_finish(struct matching *m);
