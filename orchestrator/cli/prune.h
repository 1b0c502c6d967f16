/* railcheck prune: deletes old campaigns. */
#pragma once

#include "options/values.h"

int command_prune(struct invocation *call);
