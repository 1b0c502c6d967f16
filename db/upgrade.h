/* Opens the findings of a database from before they were tracked. Private to db/. */
#pragma once

#include "common/error.h"

struct db;

/*
 * Goes through the campaigns in their order, and holds each against the findings before it as if it
 * had just ended. The outcomes that its report shows stay as they are. Call it in a transaction.
 */
int upgrade_open_findings(struct db *db, struct error *err);
