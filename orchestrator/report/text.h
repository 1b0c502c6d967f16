/* The report for a person: the verdict and its causes first, on one screen for any fleet. */
#pragma once

#include "report/format.h"
#include "report/page.h"

int text_write_campaign(const struct report *report, const struct campaign_rows *rows,
                        struct error *err);

void text_add_measurements(struct page *page, const struct history_rows *rows, bool dated);
