/* Cards and nodes that pass, and yet are slower than they used to be. */
#pragma once

#include "db/db.h"

/* Stores a `drift` warning for each in the campaign. */
int drift_review(struct db *db, int campaign, struct error *err);
