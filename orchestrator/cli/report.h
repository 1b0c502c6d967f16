/* railcheck report: shows a stored campaign. */
#pragma once

#include "options/values.h"

int command_report(struct invocation *call);
