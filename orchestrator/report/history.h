/* Answers that span campaigns, as text, JSON or CSV. */
#pragma once

#include "db/difference.h"
#include "report/page.h"
#include "report/report.h"

/* Campaigns; measurements, where the filter names a node, an HCA or a check; or the ranking. */
int history_write(struct db *db, const struct history_filter *filter,
                  const struct report_style *style, FILE *out, struct error *err);

/* history_trend.c: a row of bars for each card and check, and since when it has been bad. */
void history_add_trend(struct page *page, const struct timelines *trend, bool unicode);

/* diff.c */
int history_write_difference(const struct difference *difference, const struct report_style *style,
                             FILE *out, struct error *err);
