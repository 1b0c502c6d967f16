/* From measurements to a verdict on each part. Verdicts are drawn anew from all results each time.
 */
#pragma once

#include "campaign/evidence/batch.h"

/* The arguments must outlive it. */
struct evidence *evidence_create(const struct fleet *fleet, struct output *out);
void evidence_destroy(struct evidence *e);

/* Once the fleet has admitted the node. */
void evidence_admit(struct evidence *e, size_t place);
void evidence_lose(struct evidence *e, size_t node);

/* Once the fleet is built: makes the lanes and their ends. */
void evidence_prepare(struct evidence *e, const struct preflight *preflight);

/* Takes in a job of a pair, and fills in the states of its lanes. */
void evidence_take(struct evidence *e, struct batch *batch, const struct job_result *samples);

/* Call it when a pair ends, with its first node. */
void evidence_end_pair(struct evidence *e, size_t node);

/* Works out the verdict on every part, unless nothing has changed. */
void evidence_weigh(struct evidence *e);

/* The same for one node, if it has had no failure, which alone needs no look at other nodes. */
bool evidence_weigh_sound_node(struct evidence *e, size_t node);

/* No further partner can be found for any suspect, so two may convict. Returns whether there is
 * one. */
bool evidence_exhaust(struct evidence *e);
