/* railcheck status: shows what is known of each node now. */
#pragma once

#include "options/values.h"

int command_status(struct invocation *call);
