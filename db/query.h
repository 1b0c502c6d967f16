/* Reads one campaign. The caller frees each `out` with schema_free, also after a failure. */
#pragma once

#include <stdio.h>

#include "db/db.h"
#include "db/rows.h"
#include "model/roster.h"

/* Sets `*found` to `wanted`, or to the latest campaign for UNKNOWN; to UNKNOWN if there is none. */
int query_find_campaign(struct db *db, int wanted, int *found, struct error *err);

/* Gives each node its `worked_before` and `judged_before`, from when it was last reached. */
int query_ports_in_use(struct db *db, struct roster *roster, struct error *err);

/* Every query between these two sees the database as it was at the first. */
int query_begin(struct db *db, struct error *err);
int query_end(struct db *db, int status, struct error *err);

/*
 * The same for a reader that prints as it reads, to `*stream`. Where readers keep a campaign from
 * storing its results, that is a temporary file, which query_end_printing copies to `out`: a pager
 * then holds up nobody. The caller flushes `out`.
 */
int query_begin_printing(struct db *db, FILE *out, FILE **stream, struct error *err);
int query_end_printing(struct db *db, int status, FILE *stream, FILE *out, struct error *err);

int query_campaign(struct db *db, int campaign, struct campaign_rows *out, struct error *err);

/*
 * query_campaign leaves out a node's `tools`, which are several times the size of the rest. What
 * they `said` takes the longest to read. The caller frees them also after a failure.
 */
int query_add_tools(struct db *db, int campaign, bool said, struct node_row *node,
                    struct error *err);
void query_free_tools(struct node_row *node);

/* A row of v_measurements. It owns nothing, and lasts only for the call. */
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
    bool congested;      /* set only by query_stream_loaded */
};

/* The members before `figures`. It is for reading; nothing may be freed with it. */
extern const struct schema measurement_view_schema;

typedef void measurement_taker(void *user, const struct measurement_view *measurement);

/* Without `figures`, which take the longest to read, that member is NULL. */
int query_stream_measurements(struct db *db, const struct pair_row *pair, bool figures,
                              measurement_taker *take, void *user, struct error *err);

/* Of a campaign's pairs that ran no rail alone: only the test, its ends, status and result. */
int query_stream_loaded(struct db *db, int campaign, measurement_taker *take, void *user,
                        struct error *err);

/* As query_stream_measurements, of the one measurement with that `serial` in v_measurements. */
int query_stream_measurement(struct db *db, int64_t serial, bool figures, measurement_taker *take,
                             void *user, struct error *err);
