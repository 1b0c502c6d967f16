/* What a rerun takes over from its parent campaign. */
#pragma once

#include "db/db.h"
#include "db/rows.h"

struct parent_node {
    int64_t id;
    char *name;
    char *host;
    char *user;
    int port;
    char *switch_group;
    bool spare;
    enum node_status status;
};

struct parent_pair {
    int64_t a; /* the `id` of a parent_node */
    int64_t b;
    bool retest;
};

struct parent {
    struct strings options;    /* "name=value" */
    struct parent_node *nodes; /* by rising id, which is the inventory's order */
    size_t node_count;
    struct parent_pair *pairs; /* those that did not pass, in the order in which they ran */
    size_t pair_count;
    int64_t next_survey;
};

extern const struct schema parent_schema;

/* The caller frees `out` with schema_free, also after a failure. */
int parent_read(struct db *db, int campaign, struct parent *out, struct error *err);
