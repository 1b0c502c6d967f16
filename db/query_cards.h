/* Private to db/. */
#pragma once

#include "db/query.h"

/* Given the campaign and its nodes, fills in each HCA's figures and the list of the slowest. */
int query_rate_cards(struct db *db, struct campaign_rows *rows, struct error *err);
