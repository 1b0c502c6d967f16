/* One page to attach to a ticket, with no script, that loads nothing. */
#pragma once

#include "report/format.h"

int html_write_campaign(const struct report *report, const struct campaign_rows *rows,
                        struct error *err);
