/* A JSON report that a user names, as a baseline or for `diff`. */
#pragma once

#include "history/summary.h"

/* The file is read once, so it may be a pipe; "-" is standard input. The caller frees `out`, which
 * starts zeroed, also after a failure. */
int report_file_read(const char *path, struct fleet_summary *out, struct error *err);
