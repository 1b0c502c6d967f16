/* Standing exclusions. */
#pragma once

#include "db/db.h"
#include "model/roster.h"
#include "protocol/schema.h"

/* As a user names it. */
struct standing_target {
    char *node;
    char *hca; /* NULL for the whole node */
};

struct standing_row {
    char *node;
    char *hca;
    char *guid;
    char *reason;
    char *time;
};

struct standing_rows {
    struct standing_row *items;
    size_t count;
    struct strings remarks; /* for the user, about names that no campaign has seen */
};

extern const struct schema standing_row_schema, standing_rows_schema;

/* The caller frees each `out` with schema_free, also after a failure. */
int standing_list(struct db *db, struct standing_rows *out, struct error *err);

/* One that is there already keeps its time, and its reason unless one is given. */
int standing_add(struct db *db, const struct standing_target *targets, size_t count,
                 const char *reason, struct standing_rows *out, struct error *err);

/* Clears all or none. `*unmatched` is the first target that has no exclusion, or NULL. */
int standing_clear(struct db *db, const struct standing_target *targets, size_t count,
                   struct standing_rows *out, const struct standing_target **unmatched,
                   struct error *err);

/* Gives the roster and its nodes their exclusions. */
int standing_recall(struct db *db, struct roster *roster, struct error *err);
