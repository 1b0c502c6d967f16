/* Holds one part of an open finding against what a later campaign saw of its node. */
#pragma once

#include "model/open_finding.h"

struct seen_port {
    int64_t id;
    char *label;
    char *guid; /* NULL where it is zero */
    char *pci;
    char *rail;
    int port;
    bool active;
    enum hca_status status;
};

/* The measurements of one test, in one direction, over one port or address, in one attempt. */
struct seen_figure {
    int64_t attempt;
    int64_t hca; /* or UNKNOWN */
    char *address;
    enum check check;
    char *test;
    bool sent;
    int64_t partner;
    bool passed; /* all of them */
    bool alone;  /* the node's other rails were idle */
    bool congested;
    double gbps;       /* the least */
    double latency_us; /* the most */
};

/* What one campaign saw of one node. */
struct seen_node {
    int64_t id;
    char *name;
    enum node_status status;
    bool unreadable; /* a value that is expected of it could not be read */
    bool reached;
    bool partner;
    bool spare;                  /* findings on its own facts were not recorded */
    struct strings failed_tools; /* those that did not pass */
    struct seen_port *ports;
    size_t port_count;
    struct seen_figure *figures;
    size_t figure_count;
};

extern const struct schema seen_port_schema, seen_figure_schema, seen_node_schema;

struct part_retest {
    const struct open_finding *finding;
    const struct seen_node *node;
    const struct strings *terms; /* the later campaign's */
    bool compared; /* enough nodes were reached that do not share the finding's deviation */
};

/* The port that the part stands for on the node, or NULL. */
const struct seen_port *open_part_find_port(const struct seen_node *node,
                                            const struct open_part *part);

/*
 * Whether the part has met the demand; silence proves nothing. It sets the part's `result`, but
 * never to RETEST_FOUND_AGAIN, since the campaign's findings are not read.
 */
void open_part_judge(const struct part_retest *retest, struct open_part *part);
