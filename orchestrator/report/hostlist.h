/* Nodes as one argument for scontrol or pdsh. */
#pragma once

#include "db/status.h"
#include "report/format.h"

int hostlist_write_campaign(const struct report *report, const struct campaign_rows *rows,
                            struct error *err);
int hostlist_write_status(const struct fleet_status *status, const struct report_style *style,
                          FILE *out, struct error *err);
