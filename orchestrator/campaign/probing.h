/* The reach phase: carries the fleet's probes out as jobs, until the fleet is complete. */
#pragma once

#include "campaign/state.h"

/* Once no node is awaited. */
void probing_start(struct campaign *c);

/* Issues the jobs that may start now. Returns false when none is out and none is left. */
bool probing_go_on(struct campaign *c);

void probing_take_result(struct campaign *c, const struct job_result *result);

/* Completes the fleet from what is known by now. It does nothing unless probing has started. */
void probing_finish(struct campaign *c);
