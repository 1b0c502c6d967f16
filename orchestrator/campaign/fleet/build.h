/*
 * Builds the fleet once every node has been reached or given up. Where the facts leave doubt, it
 * asks for rounds of probes.
 */
#pragma once

#include "campaign/fleet/probe.h"

struct build;

struct build *build_start(struct fleet *fleet);

/*
 * Takes in the answers to the last round, and gives the next, which the caller fills in. When there
 * is none, all is known. Without any call, the facts alone decide.
 */
struct probes *build_next_probes(struct build *build);

/* Completes the fleet from what is known by now, and frees `build`. */
void build_finish(struct build *build);
