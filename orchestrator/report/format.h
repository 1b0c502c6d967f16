/* What a format provides. Private to report/. */
#pragma once

#include "db/status.h"
#include "report/report.h"
#include "report/short_names.h"

struct report {
    struct db *db;
    const struct report_style *style;
    FILE *out;
    const struct short_names *names; /* which the rows already have in place of IDs */
};

struct format_ops {
    int (*write_campaign)(const struct report *report, const struct campaign_rows *rows,
                          struct error *err);
    bool for_people; /* it gets short names */
    /* Only of the formats that are no table. */
    int (*write_status)(const struct report *report, const struct fleet_status *status,
                        struct error *err);
};

extern const struct format_ops text_format, json_format, csv_format, html_format, junit_format,
    prometheus_format, hostlist_format;
