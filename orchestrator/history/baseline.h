/* Holds a campaign's figures against its baseline's. Private to history/. */
#pragma once

#include "history/review.h"

/* Stores a fault for each that has fallen, and notes on those not compared, if there is a baseline.
 */
int baseline_review(struct db *db, struct review *review, struct error *err);
