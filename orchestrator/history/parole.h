/* What a campaign with --test-excluded says about the standing exclusions. Private to history/. */
#pragma once

#include "history/meeting.h"
#include "model/roster.h"

/* Adds a note for each exclusion of the roster's nodes: it can be cleared, or why not. */
int parole_consider(struct db *db, const struct side *now, const struct roster *roster,
                    struct strings *notes, struct error *err);
