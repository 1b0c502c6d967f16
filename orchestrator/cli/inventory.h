/* railcheck inventory: shows how an inventory is read. */
#pragma once

#include "options/values.h"

int command_inventory(struct invocation *call);
