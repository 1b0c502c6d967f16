/* Times as people type them. */
#pragma once

#include <stdint.h>

#include "common/error.h"

/* Seconds since 1970. A day or a minute has two ends, which both belong to it. */
struct time_span {
    int64_t first_s;
    int64_t last_s;
};

/*
 * Takes "2026-03-01", "2026-03-01 14:30" or "2026-03-01T14:30:05", in local time unless "Z" or
 * "+01:00" follows; "now", "today" and "yesterday"; and an age such as "7d" or "2 weeks ago".
 */
int time_span_parse(const char *text, int64_t now_s, struct time_span *out, struct error *err);
