/* railcheck history: lists campaigns, or measurements over time. */
#pragma once

#include "options/values.h"

int command_history(struct invocation *call);
