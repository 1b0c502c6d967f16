/* The formats, and what each is given to write with. */
#pragma once

#include "db/query.h"
#include "report/short_names.h"
#include <stdio.h>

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

struct report {
    struct db *db;
    const struct report_style *style;
    FILE *out;
    const struct short_names *names; /* which the rows already have in place of IDs */
};

/* Significant digits in formats for programs. */
enum {
    REAL_DIGITS = 9
};
