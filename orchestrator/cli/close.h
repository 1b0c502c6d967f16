/* railcheck close: closes open findings by hand. */
#pragma once

#include "options/values.h"

int command_close(struct invocation *call);
