/* What a report draws from all of a campaign's measurements. Private to db/. */
#pragma once

#include "db/rows.h"

struct db;

/* Given the campaign and its nodes, fills in the summary, each HCA's figures and the slowest. */
int summary_fill(struct db *db, struct campaign_rows *rows, struct error *err);
