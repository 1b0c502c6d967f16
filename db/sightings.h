/* Where a node or a card turns up, under whatever name. Private to db/. */
#pragma once

#include "db/history.h"
#include "db/sql.h"

struct sighting {
    int campaign;
    char *started; /* the day */
    int64_t node;
    char *name;
    int64_t hca; /* UNKNOWN for the whole node */
};

struct sightings {
    struct sighting *items; /* latest first */
    size_t count;
    bool followed; /* the filter names one node or one card, so these are all that can match */
    struct strings forerunner; /* words on the card that had the name before, if any */
};

/* The rows of the machine that was last called ?1, and of any other that was ever called so. */
#define NODE_ROWS                                                                                  \
    "SELECT id FROM nodes WHERE name = ?1 OR machine ="                                            \
    " (SELECT machine FROM nodes WHERE name = ?1 ORDER BY campaign DESC LIMIT 1)"

/* Of a campaign `c`, with the values of WINDOW as ?3 to ?5. */
#define STARTED_IN_WINDOW                                                                          \
    " (?3 IS NULL OR c.label = ?3) AND c.started BETWEEN coalesce(?4, 0) AND coalesce(?5, 1e18) "
#define WINDOW(filter)                                                                             \
    TEXT((filter)->label), INTEGER((filter)->since ? (filter)->since_s : UNKNOWN),                 \
        INTEGER((filter)->until ? (filter)->until_s : UNKNOWN)

/* The caller frees `out` with schema_free, also after a failure. */
int sightings_find(struct db *db, const struct history_filter *filter, struct sightings *out,
                   struct error *err);

extern const struct schema sightings_schema;
