/*
 * What is known of each node now, and the findings that users close by hand. The caller frees each
 * `out` with schema_free, also after a failure.
 */
#pragma once

#include "common/schema.h"
#include "db/db.h"
#include "db/exclusions.h"
#include "db/history.h"
#include "model/words.h"

/* The first ones are those of enum node_status. */
enum present_status {
    PRESENT_UNTESTED = NODE_UNTESTED,
    PRESENT_GOOD = NODE_GOOD,
    PRESENT_UNREACHABLE = NODE_UNREACHABLE,
    PRESENT_SUSPECT = NODE_SUSPECT,
    PRESENT_BAD = NODE_BAD,
    PRESENT_DEGRADED,
    PRESENT_COUNT
};

/* A row of v_open_findings. */
struct status_finding {
    enum severity severity;
    enum finding_kind kind;
    char *node;
    char *hca;
    char *guid;
    char *peer;
    char *message;
    char *advice;
    int campaign;
    char *time;
    int origin;
    char *since;
    bool excluded;
};

/* A row of v_status. */
struct status_node {
    char *id;
    enum present_status status;
    int campaign;
    char *time;
    int64_t age_seconds;
    int faults;
    int warnings;
    int exclusions;
    char *name;
    struct status_finding *findings; /* faults first */
    size_t finding_count;
};

struct fleet_status {
    struct status_node *nodes; /* in natural order */
    size_t node_count;
    struct status_finding *findings; /* those that name no node */
    size_t finding_count;
};

extern const char *const present_status_names[];
extern const struct schema status_finding_schema, status_node_schema, fleet_status_schema;

/* Call it between query_begin and query_end. */
int status_read(struct db *db, struct fleet_status *out, struct error *err);

/* NULL where there is none. */
const struct status_node *status_find(const struct fleet_status *status, const char *id);

/* The same, but also finds a machine that has since got another ID. */
int status_follow_id(struct db *db, const struct fleet_status *status, const char *id,
                     const struct status_node **out, struct error *err);

/* Keeps the nodes that have one of these IDs, and adds the others as untested. */
void status_select(struct fleet_status *status, const struct strings *ids);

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
int closures_add(struct db *db, const struct exclusion_target *targets, size_t count,
                 const char *reason, struct closures *out, struct error *err);

/* Those that the filter's node, HCA, times and limit select, oldest first. */
int closures_list(struct db *db, const struct history_filter *filter, struct closures *out,
                  struct error *err);
