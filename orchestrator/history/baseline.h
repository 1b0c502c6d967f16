/* The JSON report that --baseline names: what its good nodes had, and how fast they were. */
#pragma once

#include "db/db.h"
#include "model/campaign_end.h"
#include "model/settings.h"

/* Fills all but `figure_options`. The caller frees `out` also after a failure. */
int baseline_read(const char *path, struct baseline *out, struct error *err);
void baseline_free(struct baseline *baseline);

/*
 * Stores a fault for each of the campaign's medians that has fallen, and notes on those that were
 * not compared. Without a baseline it does nothing.
 */
int baseline_review(struct db *db, int campaign, const struct settings *settings,
                    struct campaign_end *outcome, struct error *err);
