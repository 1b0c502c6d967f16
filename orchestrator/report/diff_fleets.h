/* The part of `diff` that shows two campaigns as fleets. Private to report/. */
#pragma once

#include "db/difference.h"
#include "report/csv.h"
#include "report/page.h"

void diff_fleets_add(struct page *page, const struct fleet_difference *d);

/* Rows of the six columns that the other parts have. */
void diff_fleets_write_csv(struct csv *csv, const struct fleet_difference *d);
