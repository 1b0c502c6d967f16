/* A port's counters: the InfiniBand standard's, the driver's, its interface's and its card's. */
#pragma once

#include "protocol/counters.h"

/*
 * Every counter of a port, none older than this call: the kernel caches hardware counters for
 * their `lifespan` (10 ms by default, 10 s at most), so the call takes that long. A port that is
 * not there has none. The caller frees `out` with schema_free(&counters_schema, out).
 */
void discover_counters(const char *sysfs, const char *hca, int port, struct counters *out);

/*
 * The same, but none where the kernel caches them for too long to wait. `root` stands for /, and is
 * "" on a real node.
 */
void discover_fresh_counters(const char *root, const char *hca, int port, struct counters *out);
