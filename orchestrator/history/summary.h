/*
 * A campaign's nodes and their best figures, read from the database or from a JSON report. Both
 * `diff` and a baseline compare campaigns in this form.
 */
#pragma once

#include "common/string_map.h"
#include "db/nodes.h"
#include "db/query.h"
#include "history/pool.h"

enum link_kind {
    OVER_RAIL,
    OVER_PRIMARY,   /* the interface of the default route */
    OVER_SECONDARY, /* another that is no rail, such as a secondary VNIC */
    OVER_OFF_RAILS, /* one of those two, in a report that lists no interfaces */
};

enum direction {
    DIRECTION_SENT,
    DIRECTION_RECEIVED,
    DIRECTION_COUNT
};

/* One test on one link of a node. Figures that were congested, looped back or unloaded are not in
 * it. */
struct summary_figure {
    enum test test;
    enum link_kind over;
    const struct hca_row *rail;        /* or NULL */
    const struct netdev_facts *netdev; /* off the rails, where it is known */
    double best[DIRECTION_COUNT];      /* Gb/s, or for a latency microseconds; NAN for none */
    bool congested;                    /* some were left out for that */
};

/*
 * What is compared of a node, under the keys of a report. Nodes share their texts and lists, so the
 * items of those have only the members that summary_node_schema names, and no GUID or address.
 */
struct summary_node {
    char *id;
    char *address;
    enum node_status status;
    char *group;
    char *kernel;
    char *ofed;
    char *name;
    char *shape;
    char *product;
    bool partner;
    struct hca_row *hcas;
    size_t hca_count;
    struct tool_row *tools;
    size_t tool_count;
    char *memlock;
    struct image_details image;
    struct device_details *devices;
    size_t device_count;
    struct gpu_facts *gpus;
    size_t gpu_count;
    struct netdev_facts *netdevs;
    size_t netdev_count;

    struct strings guids;      /* one, or NULL, for each of `hcas` */
    struct strings *addresses; /* a list for each of `netdevs` */
    struct summary_figure *figures;
    size_t figure_count;
    bool counted; /* at first, whether it was reached and judged; the caller may narrow that */
};

struct fleet_summary {
    int campaign;
    char *file;      /* NULL for one of the database */
    json_t *options; /* the settings in effect; NULL in a report that has none */
    struct summary_node *nodes;
    size_t node_count;
    struct string_map places;     /* of the nodes, by ID */
    struct finding_row *findings; /* with the members of summary_finding_schema */
    size_t finding_count;
    struct pool pool;
};

extern const struct schema summary_node_schema, summary_finding_schema;

/* The caller frees `out` also after a failure. */
int summary_of_campaign(struct db *db, int campaign, struct fleet_summary *out, struct error *err);

/* These copy what they keep, except that the GUIDs and addresses are taken out of the node. */
void summary_add_node(struct fleet_summary *summary, struct summary_node *node);
void summary_add_finding(struct fleet_summary *summary, const struct finding_row *finding);

/* A measurement_taker, for when the nodes have been added. */
void summary_add_measurement(void *summary, const struct measurement_view *m);

void summary_free(struct fleet_summary *summary);

/* NULL where there is none. */
struct summary_node *summary_find(const struct fleet_summary *summary, const char *id);

/*
 * What the counted nodes are known by: the GUIDs of their cards, since names are given again to new
 * instances, and the ID of a node that has none. It borrows from the summary. Free `items`.
 */
struct identities {
    const char **items; /* sorted */
    size_t count;
};

struct identities summary_identities(const struct fleet_summary *summary);
bool identities_have(const struct identities *all, const char *identity);
bool identities_have_node(const struct identities *all, const struct summary_node *node);

bool summary_is_reached(const struct summary_node *node);
bool summary_is_latency(enum test test);

/* Whether it was made by a release that stored no images. */
bool summary_is_of_earlier_release(const struct fleet_summary *summary);

/*
 * Whether the port is an active rail. An earlier release took more ports for rails, such as those
 * with no address, so of its campaigns only those that were `in_use` are sure to be rails today.
 */
bool summary_is_rail(const struct hca_row *hca, bool in_use);

/* Each is NULL where the node has none, or where that was not stored. */
const struct device_details *summary_device(const struct summary_node *node,
                                            const struct hca_row *hca);
const struct netdev_facts *summary_netdev(const struct summary_node *node,
                                          const struct hca_row *hca);
const struct netdev_facts *summary_primary(const struct summary_node *node);

/* Of the interface's first address; 0 where it has none, and for NULL. */
int summary_prefix_bits(const struct summary_node *node, const struct netdev_facts *netdev);

/* Of one of the node's own `hcas` or `netdevs`. */
char *summary_guid(const struct summary_node *node, const struct hca_row *hca);
const struct strings *summary_addresses(const struct summary_node *node,
                                        const struct netdev_facts *netdev);

/* INT64_MAX for no limit, and UNKNOWN where it is not known. */
int64_t summary_memlock_bytes(const struct summary_node *node);
