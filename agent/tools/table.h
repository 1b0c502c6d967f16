/* The tools that are run. */
#pragma once

#include "agent/tools/tool.h"

extern const char tool_device[];
extern const struct tool tool_table[];
extern const size_t tool_table_count;
