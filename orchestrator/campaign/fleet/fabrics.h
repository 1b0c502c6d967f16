/*
 * Which nodes are on one fabric. Nodes whose facts say that they should meet are on one, so that a
 * failure between them is a fault. The others are probed, on their fastest rails, and two sets of
 * nodes that each work and never meet are two fabrics.
 */
#pragma once

#include "campaign/fleet/probe.h"

struct fabrics;

struct fabrics *fabrics_start(struct fleet *fleet);

/* Adds no probe when nothing is left to learn. */
void fabrics_plan(struct fabrics *f, struct probes *out);
void fabrics_take(struct fabrics *f, const struct probes *probes);

/* Gives each node its fabric, and frees `f`. Accepts NULL. */
void fabrics_finish(struct fabrics *f);
