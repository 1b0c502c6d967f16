/* What the findings that stay open make of the campaign that has just ended. Private to history/.
 */
#pragma once

#include "db/retest.h"
#include "history/review.h"

/*
 * No part that has not met its demand stays `good` in a rerun, and the rerun does not pass. A `run`
 * answers only for what it was asked, and gets a note. Call it between amend_begin and amend_end.
 */
int unmet_store(struct db *db, struct review *review, const struct retest *retest,
                struct error *err);
