/*
 * One node in one campaign: its cards, figures and facts, by which campaigns are compared. The
 * caller frees each `out` with schema_free, also after a failure.
 */
#pragma once

#include "common/schema.h"
#include "db/db.h"
#include "model/words.h"
#include "protocol/facts.h"

/* One port of a card. */
struct node_card {
    int64_t id;
    char *identity; /* the same in every campaign */
    char *label;
    char *name;
    int port;
    char *guid; /* NULL where it is zero */
    char *pci;
    char *rail;
    char *state;
    double gbps;
    enum hca_status status;
};

/* The measurements of one test, in one direction, over one HCA or address, with one partner. */
struct node_figure {
    int64_t hca; /* or UNKNOWN */
    char *address;
    enum check check;
    char *test;
    bool sent;
    int64_t partner;
    int64_t partner_hca;
    char *partner_address;
    bool retest;
    int passed;
    int failed;
    double gbps; /* the best; NAN for read-cold, and where all were congested or of a soak */
};

struct campaign_node {
    int64_t id;
    int campaign;
    char *started;
    char *load;       /* the settings in effect that bear on figures */
    char *typed_load; /* those of them that were typed, as they were */
    int64_t machine;
    char *name;
    char *address;
    enum node_status status;
    bool reached;
    bool spare;
    bool partner;
    char *image_id; /* its provider's, or NULL */

    /* Empty until campaign_node_fill. */
    struct node_card *cards;
    size_t card_count;
    struct node_figure *figures;
    size_t figure_count;
    struct strings drifted; /* the labels of its HCAs with a drift finding; "" for the node */
    struct strings blamed;  /* the same for the faults from transfers */
};

struct campaign_nodes {
    struct campaign_node *items;
    size_t count;
};

extern const struct schema campaign_node_schema, campaign_nodes_schema;

/* By rising id. */
int campaign_nodes_read(struct db *db, int campaign, struct campaign_nodes *out, struct error *err);

/* Those of the same machine under the same load, from campaigns below `before`, latest first. */
int campaign_nodes_comparable(struct db *db, const struct campaign_node *node, int before, int most,
                              struct campaign_nodes *out, struct error *err);

/* The lowest and the highest of a node's bandwidths in each test, over links of one rate. */
struct node_ranges {
    struct node_range {
        enum test test;
        double link_gbps; /* 0 off the rails */
        double least_gbps;
        double most_gbps;
    } * items;
    size_t count;
};

/*
 * Sets `*out` to false if none of `now` is under that share of any bandwidth of its kind in the
 * `most` comparable campaigns before. It reads their peaks, and no measurement.
 */
int campaign_node_may_have_fallen(struct db *db, const struct campaign_node *node, int most,
                                  const struct node_ranges *now, double share, bool *out,
                                  struct error *err);
int campaign_node_store_peaks(struct db *db, const struct campaign_node *node,
                              const struct node_ranges *ranges, struct error *err);

/* NULL where there is none. */
struct campaign_node *campaign_nodes_find(const struct campaign_nodes *nodes, int64_t id);

/* Reads its cards, figures and findings; `hca` keeps the figures to one card, or is UNKNOWN. */
int campaign_node_fill(struct db *db, struct campaign_node *node, int64_t hca, struct error *err);

/* The same with only the measurements that have a bandwidth, a third of all. */
int campaign_node_fill_bandwidths(struct db *db, struct campaign_node *node, struct error *err);
void campaign_node_empty(struct campaign_node *node);

/* NULL for UNKNOWN. */
const struct node_card *campaign_node_card(const struct campaign_node *node, int64_t hca);

/* What the node said of itself; all unknown for one that was not reached. */
int campaign_node_facts(struct db *db, const struct campaign_node *node, struct node_facts *out,
                        struct error *err);

/*
 * What only the JSON report and comparisons show of a node. It is read for one node at a time,
 * since it is several times the size of the rest. The members are keys of a report's node.
 */
struct image_details {
    char *id; /* the provider's */
    char *os;
    char *kernel;
    char *command_line;
    char *ofed;
    char *rdma_core;
    json_t *drivers; /* as in struct image_facts; NULL in a campaign that did not store them */
    json_t *settings;
};

/* An RDMA device. The `hcas` of a report are its ports. */
struct device_details {
    char *name;
    char *board;
    char *driver;
    double pcie_gts; /* of its own link */
    int pcie_width;
    double pcie_gbps; /* of the narrowest link on its way to the host */
};

struct node_details {
    char *memlock; /* bytes, or "unlimited": as a number, many readers of JSON would round that */
    struct image_details image;
    struct device_details *devices;
    size_t device_count;
    struct gpu_facts *gpus;
    size_t gpu_count;
    struct netdev_facts *netdevs;
    size_t netdev_count;
};

extern const struct schema image_details_schema, device_details_schema, node_details_schema;

enum {
    NODE_DETAILS_FIELDS = 5
};

/*
 * The same as JSON, for each field of that schema: the items of a list, or else one value or none.
 * A report copies these, since parsing them would double what they cost it.
 */
struct node_pieces {
    struct strings of_field[NODE_DETAILS_FIELDS];
};

/* The caller frees `out` also after a failure. */
int node_pieces_read(struct db *db, int campaign, const char *node, struct node_pieces *out,
                     struct error *err);
void node_pieces_free(struct node_pieces *pieces);

/* Little is known of a node that was not reached. The caller frees `out` also after a failure. */
int node_details_read(struct db *db, int campaign, const char *node, struct node_details *out,
                      struct error *err);
