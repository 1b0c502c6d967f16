/* railcheck cleanup: undoes what a kept or killed campaign left. */
#pragma once

#include "options/values.h"

int command_cleanup(struct invocation *call);
