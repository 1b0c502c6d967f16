/* railcheck exclude: adds, clears and lists standing exclusions. */
#pragma once

#include "options/values.h"

int command_exclude(struct invocation *call);
