/* Whether a campaign that has not finished is still running, or was killed. */
#pragma once

#include <stdbool.h>

#include "db/db.h"

/* Notes that this process runs the campaign. Call it inside a transaction. */
int presence_claim(struct db *db, int campaign, struct error *err);

/* One from another machine counts as running for a week, since there is no telling. */
int presence_check(struct db *db, int campaign, bool *running, struct error *err);
