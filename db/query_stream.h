/* A pair's measurements one at a time and uncopied, since a report may write a million. */
#pragma once

#include "db/query.h"

/* As struct measurement_row, but it owns nothing and lasts only for the call. */
struct measurement_view {
    int campaign;
    const char *time;
    const char *check;
    const char *test;
    int attempt;
    const char *status;
    double gbps;
    double latency_us;
    const char *error;
    const char *from;
    const char *from_hca;
    const char *from_address;
    const char *to;
    const char *to_hca;
    const char *to_address;
    const char *figures; /* valid JSON, or NULL */
};

/* Every member but `figures`. It is for reading; nothing may be freed with it. */
extern const struct schema measurement_view_schema;

typedef void measurement_taker(void *user, const struct measurement_view *measurement);

/* Without `figures`, which take the longest to read, that member is NULL. */
int query_stream_measurements(struct db *db, const struct pair_row *pair, bool figures,
                              measurement_taker *take, void *user, struct error *err);
