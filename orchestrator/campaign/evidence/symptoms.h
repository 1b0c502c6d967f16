/* What one node shows by itself in a job, so that no partner is accused with it. */
#pragma once

#include "campaign/evidence/batch.h"

/* Takes the ends out that failed by themselves, and adds their incidents. It follows samples_take.
 */
void symptoms_take(struct evidence *e, const struct batch *batch, const struct job_result *samples);

/* Holds a job that could not be carried through against both of its nodes. */
void symptoms_take_broken(struct evidence *e, const struct job *job,
                          const struct job_result *samples);

/* Takes in a look at a node. Returns whether the node is now to be left alone. */
bool symptoms_take_usage(struct evidence *e, size_t node, const struct usage *usage);
