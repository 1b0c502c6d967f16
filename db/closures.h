/* Findings that users close by hand. The caller frees each `out` with schema_free either way. */
#pragma once

#include "db/history.h"
#include "db/standing.h"

/* A row of v_closures. */
struct closure {
    char *time;
    int campaign; /* the latest that found it */
    char *severity;
    char *kind;
    char *node;
    char *hca;
    char *message;
    char *reason;
};

struct closures {
    struct closure *items;
    size_t count;
};

extern const struct schema closure_schema, closures_schema;

/*
 * Closes the open findings of each target, as far as they concern it. A finding on a whole fleet
 * closes once none of its nodes is left.
 */
int closures_add(struct db *db, const struct standing_target *targets, size_t count,
                 const char *reason, struct closures *out, struct error *err);

/* Those that the filter's node, HCA, times and limit select, oldest first. */
int closures_list(struct db *db, const struct history_filter *filter, struct closures *out,
                  struct error *err);
