/*
 * A test case for the campaign and for each check, tool, rail and node, under names that stay from
 * run to run. A node that could not be measured is an error: CI servers count a skipped case
 * towards a pass.
 */
#pragma once

#include "report/format.h"

int junit_write_campaign(const struct report *report, const struct campaign_rows *rows,
                         struct error *err);
