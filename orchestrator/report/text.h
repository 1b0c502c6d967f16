/* The parts of the text format. Private to report/. */
#pragma once

#include "db/rows.h"
#include "report/page.h"

/* Findings, like ones folded, in at most so many lines; with 0 lines, all of each. */
void text_add_findings(struct page *page, const struct campaign_rows *rows, size_t most_lines);

void text_add_summary(struct page *page, const struct campaign_rows *rows, bool fold);
void text_add_campaigns(struct page *page, const struct history_rows *rows);
void text_add_measurements(struct page *page, const struct history_rows *rows, bool dated);
