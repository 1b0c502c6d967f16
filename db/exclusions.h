/* Standing exclusions. */
#pragma once

#include "common/schema.h"
#include "db/db.h"
#include "model/roster.h"

/* As a user names it. */
struct exclusion_target {
    char *node;
    char *hca; /* NULL for the whole node */
};

struct standing_exclusion {
    char *node;
    char *hca;
    char *guid;
    char *reason;
    char *time;
};

struct standing_exclusions {
    struct standing_exclusion *items;
    size_t count;
    struct strings remarks; /* for the user, about names that no campaign has seen */
};

extern const struct schema standing_exclusion_schema, standing_exclusions_schema;

/* The caller frees each `out` with schema_free, also after a failure. */
int exclusions_list(struct db *db, struct standing_exclusions *out, struct error *err);

/* One that is there already keeps its time, and its reason unless one is given. */
int exclusions_add(struct db *db, const struct exclusion_target *targets, size_t count,
                   const char *reason, struct standing_exclusions *out, struct error *err);

/* Clears all or none. `*unmatched` is the first target that has no exclusion, or NULL. */
int exclusions_clear(struct db *db, const struct exclusion_target *targets, size_t count,
                     struct standing_exclusions *out, const struct exclusion_target **unmatched,
                     struct error *err);

/* Gives the roster and its nodes their exclusions. */
int exclusions_recall(struct db *db, struct roster *roster, struct error *err);
