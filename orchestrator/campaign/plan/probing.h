/* Runs the short probes with which the fleet finds out which ports can meet. */
#pragma once

#include "campaign/fleet/fleet.h"
#include "campaign/job/output.h"

struct probing *probing_start(struct fleet *fleet, struct output *out);

/* Starts what probes it can. Returns false once there are no more. */
bool probing_go_on(struct probing *probing, int64_t now_ms);
void probing_take_result(struct probing *probing, const struct job_result *result);

/* Finishes the fleet from what is known, and frees the probing. Accepts NULL. */
void probing_finish(struct probing *probing);
