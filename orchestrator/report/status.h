/* What `status` prints. */
#pragma once

#include "db/status.h"
#include "report/format.h"

static inline bool status_has_format(enum format format)
{
    return format != FORMAT_HTML && format != FORMAT_JUNIT;
}

/* Drops from `status` the nodes that the style's `statuses` leave out, writes it and flushes. */
int status_write(struct fleet_status *status, const struct report_style *style, FILE *out,
                 struct error *err);
