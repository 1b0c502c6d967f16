/* Deletes old campaigns. Standing exclusions, open findings and closures are never touched. */
#pragma once

#include "common/schema.h"
#include "db/db.h"

/* With both set, a campaign must be past both. */
struct prune_rule {
    int64_t before_s; /* or UNKNOWN */
    int keep_last;    /* or UNKNOWN */
    bool dry_run;
};

struct prune_row {
    int campaign;
    char *started;
    char *status;
    char *label;
    bool pruned; /* or would be, in a dry run */
    char *kept_because;
};

struct pruning {
    struct prune_row *rows; /* each campaign that the rule covers, oldest first */
    size_t row_count;
    int64_t bytes_before;
    int64_t bytes_after;
    bool deferred; /* a campaign is running, so the file was not made smaller */
};

extern const struct schema prune_row_schema, pruning_schema;

/* Each campaign goes whole or not at all. The caller frees `out` with schema_free either way. */
int prune_campaigns(struct db *db, const struct prune_rule *rule, struct pruning *out,
                    struct error *err);
