/* railcheck run: tests the nodes of an inventory. */
#pragma once

#include "options/values.h"

int command_run(struct invocation *call);
