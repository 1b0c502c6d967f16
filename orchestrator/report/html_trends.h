/* The charts of the HTML page that set a campaign beside earlier ones. */
#pragma once

#include "report/format.h"

int html_write_trends(const struct report *report, const struct campaign_rows *rows,
                      struct error *err);

/* Writes nothing where no earlier campaign measured the HCA. */
int html_write_card_trend(const struct report *report, const struct campaign_rows *rows,
                          const struct finding_row *finding, struct error *err);
