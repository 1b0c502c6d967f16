/* Shows one campaign of the database, in any format. */
#pragma once

#include "db/history.h"
#include "report/format.h"

int report_campaign(struct db *db, int campaign, const struct report_style *style, FILE *out,
                    struct error *err);
