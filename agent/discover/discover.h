/* Reads sysfs into the facts of this node. */
#pragma once

#include "agent/discover/host.h"
#include "protocol/counters.h"
#include "protocol/facts.h"

/*
 * `sysfs` stands for /sys. Never fails: what cannot be read is left unknown. What sysfs does not
 * hold (see struct host) describes the running machine, so it stays unknown for any other folder.
 * The caller frees `out` with schema_free(&node_facts_schema, out).
 */
void discover_node(const char *sysfs, struct node_facts *out);

/* Whether `sysfs` is /sys itself. */
bool discover_is_running_system(const char *sysfs);

/* As discover_node, with what sysfs does not hold given by the caller. */
void discover_node_on(const char *sysfs, const struct host *host, struct node_facts *out);

/*
 * Every counter of a port, none older than this call: the kernel caches hardware counters for
 * their `lifespan` (10 ms by default, 10 s at most), so the call takes that long. A port that is
 * not there has none. The caller frees `out` with schema_free(&counters_schema, out).
 */
void discover_counters(const char *sysfs, const char *hca, int port, struct counters *out);
