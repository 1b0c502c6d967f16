/* What differs between two campaigns: the result of `diff`, and of a comparison with a baseline. */
#pragma once

#include "db/amend.h"
#include "history/pool.h"

/* A smaller change of a bandwidth is never shown, however steady the history. */
#define LEAST_CHANGE 0.10

enum change_kind {
    CHANGE_OTHER,
    CHANGE_NAME, /* which cannot bear on a figure */
    CHANGE_CARD, /* of the card itself, its firmware or its driver */
};

/* NULL where it does not apply: `node` for an option, `before` for what is new. */
struct change {
    char *node;
    char *hca;
    char *what; /* "firmware", "kernel", "card", "mtu of eth0" */
    char *before;
    char *after;
    enum change_kind kind;
};

struct changes {
    struct change *items;
    size_t count;
    struct pool texts; /* of the items, and of the figures that changed with them */
};

struct figure_change {
    char *node;
    char *hca;
    char *address;
    char *check;
    char *test;
    char *direction; /* "sent" or "received" */
    double before_gbps;
    double after_gbps;
    double percent;
};

/* Where the cause of a fall may lie. */
enum heading {
    HEADING_IMAGE,
    HEADING_HARDWARE,
    HEADING_NETWORK,
    HEADING_OPTIONS,
    HEADING_COUNT
};

struct fleet_source {
    int campaign;
    char *file; /* the report that it was read from, or NULL */
    int node_count;
};

/* The median of one test over one kind of link, in both fleets. NAN where one has none. */
struct fleet_figure {
    char *check;
    char *test;
    char *over; /* "200G rails", "the primary network" */
    char *unit; /* "Gb/s" or "us" */
    double before;
    double after;
    double percent;
    bool fallen; /* it is worse by more than its noise */

    /* These are not shown. */
    enum test measured;
    bool alike;     /* the later fleet's links are of the same kind, and no slower */
    bool congested; /* the later fleet had figures, and all were congested */
};

struct fleet_change {
    enum heading heading;
    char *what;
    char *before; /* NULL where there was none */
    char *after;
};

/* Two campaigns as fleets, whatever their nodes are called. */
struct fleet_difference {
    struct fleet_source before;
    struct fleet_source after;
    bool same_machines; /* each node of the later campaign was in the earlier */
    struct fleet_figure *figures;
    size_t figure_count;
    struct fleet_change *changes; /* by heading */
    size_t change_count;
    struct strings unknown; /* sentences on what one of them did not store */
    char *next;             /* the campaign that would narrow the cause of a fall, or NULL */
};

struct difference {
    int before; /* the two campaigns */
    int after;
    struct followups findings; /* those of `before`, then those that are new */
    struct changes changes;
    struct figure_change *figures; /* steepest fall first */
    size_t figure_count;
    bool no_common_node;
    struct fleet_difference fleets;
};

extern const char *const heading_names[];
extern const struct schema change_schema, figure_change_schema, fleet_difference_schema;

/* "rdma read over 200G rails". The caller frees it. */
char *fleet_figure_name(const struct fleet_figure *figure);

void changes_free(struct changes *changes);
void difference_free(struct difference *difference);
