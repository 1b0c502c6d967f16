/* Shows what the database holds, and reads nothing else. */
#pragma once

#include <stdio.h>

#include "db/history.h"
#include "db/query.h"

/* The first three are for every command, the others only for a campaign. */
enum format {
    FORMAT_TEXT,
    FORMAT_JSON,
    FORMAT_CSV,
    FORMAT_HTML,
    FORMAT_JUNIT,
    FORMAT_PROMETHEUS,
    FORMAT_HOSTLIST,
};

extern const char *const format_names[];

struct report_style {
    enum format format;
    bool verbose;
    bool colour;
    unsigned statuses; /* of a hostlist: a bit for each enum node_status; 0 for the bad nodes */
};

/* Fails if anything that was written to `out` did not arrive. */
int report_flush(FILE *out, struct error *err);

int report_campaign(struct db *db, int campaign, const struct report_style *style, FILE *out,
                    struct error *err);
