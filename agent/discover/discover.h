/* Reads sysfs into the facts of this node. */
#pragma once

#include "protocol/facts.h"

/*
 * `sysfs` stands for /sys. Never fails: what cannot be read is left unknown. The caller frees
 * `out` with schema_free(&node_facts_schema, out).
 */
void discover_node(const char *sysfs, struct node_facts *out);
