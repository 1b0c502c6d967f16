/* railcheck diff: shows what changed between two campaigns or reports. */
#pragma once

#include "options/values.h"

int command_diff(struct invocation *call);
