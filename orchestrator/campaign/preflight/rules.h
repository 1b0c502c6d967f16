/* Every rule on the nodes' own facts. */
#pragma once

#include "campaign/preflight/preflight.h"

/* Applies those that the options ask for. The fleet must be complete, and outlive the result. */
struct preflight *preflight_run(const struct fleet *fleet);
