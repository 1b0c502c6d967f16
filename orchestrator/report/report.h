/* Shows what the database holds, and reads nothing else. */
#pragma once

#include <stdio.h>

#include "db/query.h"

enum format {
    FORMAT_TEXT,
    FORMAT_JSON,
};

extern const char *const format_names[];

struct report_style {
    enum format format;
    bool verbose;
    bool colour;
};

int report_campaign(struct db *db, int campaign, const struct report_style *style, FILE *out,
                    struct error *err);

/* Campaigns, or measurements where the filter names a node, an HCA or a check. */
int report_history(struct db *db, const struct history_filter *filter,
                   const struct report_style *style, FILE *out, struct error *err);
