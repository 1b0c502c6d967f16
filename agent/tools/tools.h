/* Queries the node's cards with the OFED tools. Nothing here can change a card. */
#pragma once

#include "agent/os/process.h"
#include "agent/os/root.h"
#include "protocol/facts.h"
#include "protocol/tools.h"

enum {
    TOOL_LIMIT_MS = 60000,
    TOOLS_LIMITS_IN_ALL = 5, /* no tool starts later than this many limits after the call */
    TOOLS_WORST_CASE_MS = (TOOLS_LIMITS_IN_ALL + 1) * TOOL_LIMIT_MS + PROCESS_GENTLE_STOP_MS,
};

/*
 * Gives each run of a tool `limit_ms`, normally TOOL_LIMIT_MS. Never fails: whatever goes wrong is
 * a result. The caller frees `out` with schema_free(&tool_results_schema, out).
 */
void tools_run(const struct node_facts *facts, struct root_access *access, int limit_ms,
               struct tool_results *out);
