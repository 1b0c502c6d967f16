/* The NODE[:HCA] of `exclude` and `close`. */
#pragma once

#include "db/exclusions.h"

struct targets {
    struct exclusion_target *items;
    size_t count;
};

/* Appends one for each node, since NODE may be a hostlist. The caller frees `out` either way. */
int targets_parse(const char *text, struct targets *out, struct error *err);

/* Puts a node's ID in place of its name or address, where a campaign has had it. */
int targets_resolve(struct db *db, struct targets *targets, struct error *err);

void targets_free(struct targets *targets);
