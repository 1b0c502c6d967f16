/* Reads what a rerun takes over from its parent campaign. */
#pragma once

#include "db/db.h"
#include "model/rerun.h"

extern const struct schema parent_schema;

/*
 * On success there is a node, and every pair names two of them. The caller frees `out` with
 * schema_free, also after a failure.
 */
int parent_read(struct db *db, int campaign, struct parent *out, struct error *err);
