/* What `diff` prints, as text, JSON or CSV. */
#pragma once

#include "history/difference.h"
#include "report/format.h"

int diff_write(const struct difference *difference, const struct report_style *style, FILE *out,
               struct error *err);
