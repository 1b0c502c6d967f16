/* The nodes of a campaign. Everything else names a node by its place here. */
#pragma once

#include "protocol/text.h"

enum {
    ROSTER_NODES_MAX = 65536
};

struct roster_node {
    char *id;
    char *host;
    char *user;  /* or NULL */
    int port;    /* or 0 */
    char *group; /* its switch group, or NULL */
    bool spare;  /* it passed in the parent campaign, and is there in case a partner is needed */
    struct strings worked_before; /* "GUID/PORT" of the HCAs in use in its last campaign */
};

struct roster_pair {
    size_t a;
    size_t b;
};

/* What like HCAs gave in the parent campaign. A rerun's few pairs are no reference for themselves.
 */
struct roster_median {
    char *product; /* the machine model, or NULL */
    double link_gbps;
    double read_gbps;
    double write_gbps;
};

struct roster {
    struct roster_node *nodes;
    size_t node_count;
    struct roster_pair *pairs; /* for a rerun: those to run again */
    size_t pair_count;
    int next_survey; /* the survey to start with, from 0; negative when none is left */
    struct roster_median *medians;
    size_t median_count;
};

void roster_free(struct roster *roster);
