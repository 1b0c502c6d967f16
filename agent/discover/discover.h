/* The facts of this node. */
#pragma once

#include "agent/discover/host.h"
#include "agent/discover/inspector.h"
#include "protocol/facts.h"

/*
 * `sysfs` stands for /sys. Never fails: what cannot be read is left unknown. What sysfs does not
 * hold (see struct host) describes the running machine, so it stays unknown for any other folder.
 * The caller frees `out` with schema_free(&node_facts_schema, out).
 */
void discover_node(const char *sysfs, struct node_facts *out);

/* As discover_node, with what sysfs does not hold given by the caller. */
void discover_node_on(const char *sysfs, const struct host *host, struct node_facts *out);

/*
 * Adds to discover_node what other programs know, and what only root may read. Answers within
 * DISCOVERY_ANSWER_MS, and never fails: what cannot be learnt stays unknown. The caller frees `out`
 * with schema_free(&node_facts_schema, out).
 */
void inspect_node(struct inspector *inspector, const struct discovery_request *request,
                  struct node_facts *out);

/* For a person's command: all of it, without sudo. Programs are asked only if `sysfs` is /sys. */
void inspect_as_user(const char *sysfs, struct node_facts *out);
