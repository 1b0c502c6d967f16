/*
 * Stores what a node says about itself, and works out from its cards which machine it is. Most of
 * it is the same as last time or as on other nodes, and is not stored again. Private to db/.
 */
#pragma once

#include "db/batch.h"
#include "protocol/facts.h"
#include "protocol/tools.h"

/* `node` is its row. Call it before the node's HCAs are stored. */
void facts_store(struct batch *batch, int64_t node, const char *address,
                 const struct node_facts *facts);

/* `place` counts the node's tools from 0. */
void facts_store_tool(struct batch *batch, int64_t node, int64_t place,
                      const struct tool_result *tool);
