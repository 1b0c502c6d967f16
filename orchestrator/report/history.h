/* What `history` prints, as text, JSON or CSV. */
#pragma once

#include "db/history.h"
#include "report/format.h"

/*
 * Campaigns; measurements, where the filter names a node, an HCA or a check; or the ranking.
 * `*at_limit` tells whether the filter's limit was reached, so that there may be more.
 */
int history_write(struct db *db, const struct history_filter *filter,
                  const struct report_style *style, FILE *out, bool *at_limit, struct error *err);
