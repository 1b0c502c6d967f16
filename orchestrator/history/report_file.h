/* The one reader of JSON reports, for `diff` and --baseline. */
#pragma once

#include "history/summary.h"

enum {
    JSON_FORMAT = 1 /* of all that railcheck writes as JSON */
};

/* The report may be of an earlier release. The caller frees `out` also after a failure. */
int report_file_read(const char *path, struct fleet_summary *out, struct error *err);
