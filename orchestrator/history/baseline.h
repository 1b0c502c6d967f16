/* Holds a campaign's figures against its baseline's. Private to history/. */
#pragma once

#include "history/review.h"

/* Stores a fault for each that has fallen, and notes on those not compared. `*status` may get
 * worse. Without a baseline it does nothing. */
int baseline_review(struct db *db, const struct review *review, enum campaign_status *status,
                    struct error *err);
