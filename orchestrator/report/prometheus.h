/*
 * Gauges for node_exporter's textfile collector, which refuses timestamps and repeated series. No
 * label holds a campaign or a message, so the series are bounded by the fleet's size.
 */
#pragma once

#include "db/status.h"
#include "report/format.h"

int prometheus_write_campaign(const struct report *report, const struct campaign_rows *rows,
                              struct error *err);
void prometheus_write_status(const struct fleet_status *status, FILE *out);
