/* Reading across campaigns. The caller frees each `out` with schema_free, also after a failure. */
#pragma once

#include "db/query.h"

/* NULL and 0 match everything. */
struct history_filter {
    char *node;
    char *hca;       /* a name or a GUID */
    unsigned checks; /* a bit for each enum check */
    char *status;
    char *since; /* as they were typed */
    char *until;
    char *label;
    bool worst;
    int limit;
    bool terse;      /* measurements come without their `figures` */
    int64_t since_s; /* what `since` and `until` come to, where they are set */
    int64_t until_s;
};

static inline bool history_is_of_measurements(const struct history_filter *filter)
{
    return filter->node || filter->hca || filter->checks;
}

/* The ID of the node that goes by an ID, name or address; NULL if none does. The caller frees it.
 */
int query_node_name(struct db *db, const char *typed, char **out, struct error *err);

/* The same for many: adds an ID or NULL for each to `out`, which starts empty. */
int query_node_names(struct db *db, const struct strings *typed, bool only_ids, struct strings *out,
                     struct error *err);

/* The latest `limit` campaigns, oldest first. */
int query_campaign_history(struct db *db, const struct history_filter *filter,
                           struct campaign_history *out, struct error *err);

/* Likewise measurements, one at a time, in memory that does not grow with their number. */
int query_stream_history(struct db *db, const struct history_filter *filter,
                         measurement_taker *take, void *user, struct error *err);

/* One check of one card or node in one campaign. */
struct timeline_point {
    int campaign;
    char *started;
    double gbps; /* of its weakest test and direction, with its best partner; or NAN */
    bool failed; /* some test failed with every partner */
};

struct timeline {
    char *identity; /* of the card; NULL off the rails */
    char *label;    /* its latest */
    enum check check;
    struct timeline_point *points; /* latest first */
    size_t point_count;
};

struct timelines {
    struct timeline *lines;
    size_t line_count;
    struct strings remarks;
};

/* Over the last `most` campaigns. It is empty unless the filter names a node or a GUID. */
int query_timelines(struct db *db, const struct history_filter *filter, size_t most,
                    struct timelines *out, struct error *err);

/* A node, or with `hca` a card, that has been bad or suspect. */
struct rank_row {
    char *node;
    char *hca;
    char *guid;
    int campaigns; /* that came to a verdict on it */
    int bad;
    int suspect;
    int flukes;   /* campaigns in which it failed and then passed */
    int relapses; /* times that it was bad again after it had been good again */
    bool flaky;
    char *last_trouble;
    char *status; /* its latest verdict */
};

struct ranking {
    struct rank_row *nodes; /* worst first */
    size_t node_count;
    struct rank_row *hcas;
    size_t hca_count;
};

int query_ranking(struct db *db, const struct history_filter *filter, struct ranking *out,
                  struct error *err);

extern const struct schema timelines_schema, node_rank_schema, rank_row_schema, ranking_schema;
