/* One campaign, from its nodes to its cleanup and its report. */
#pragma once

#include "model/roster.h"
#include "options/values.h"

/* Runs it, or under --dry-run describes it, and returns the exit status. `parent` may be UNKNOWN.
 */
int lifecycle_run(struct invocation *call, struct roster *roster, int parent);
