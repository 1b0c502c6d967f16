/*
 * What only the JSON report and comparisons show of a node. It is read for one node at a time,
 * since it is several times the size of the rest. The members are keys of a report's node.
 */
#pragma once

#include "db/db.h"
#include "protocol/facts.h"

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

extern const struct schema node_details_schema;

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

/* Its memlock in bytes: INT64_MAX for no limit, and UNKNOWN where it is not known. */
int64_t node_details_memlock_bytes(const struct node_details *details);
