/* The nodes of a campaign. Everything else names a node by its place here. */
#pragma once

#include "model/settings.h"
#include "protocol/provision.h"

enum {
    ROSTER_NODES_MAX = 100000
};

/* A standing exclusion. */
struct roster_exclusion {
    char *hca;  /* NULL for the whole node */
    char *guid; /* that the HCA had when it was excluded, or NULL */
    char *reason;
    int64_t id;
    char *node; /* as it was called then */
    char *pci;  /* where the HCA was, or NULL */
    int port;   /* 0 for every port */
};

struct roster_node {
    char *id;
    char *host;
    char *user;  /* or NULL */
    int port;    /* or 0 */
    char *group; /* its switch group, or NULL */
    bool spare;  /* it passed in the parent campaign, and is there in case a partner is needed */
    struct strings worked_before; /* "GUID/PORT" of the HCAs in use in its last campaign */
    struct strings judged_before; /* those of them that got a verdict */
    char *name;                   /* what its provider or scheduler calls it, or NULL */
    char *shape;                  /* or NULL */
    bool partner;                 /* it serves as a partner, and is not judged */
    char *provision_error;   /* why its provider failed, or NULL; it is then not logged in to */
    bool provided;           /* its address is its provider's answer, and a rerun asks again */
    struct node_setup setup; /* what its agent sets up first; nothing without a tag */
    struct roster_exclusion *exclusions;
    size_t exclusion_count;
    bool left_out; /* a spare that is not logged in to; it is listed for the sake of later reruns */
    char *image;   /* its provider's ID of the image that it was started from, or NULL */
    bool launched; /* it was made for this campaign, and may still be booting */
    bool leased;   /* it came with this campaign's lease, whether new or reused */
};

/* A port with an open finding. It is tested wherever it is, also as a spare rail or on a spare
 * node. */
struct roster_owed {
    char *guid;  /* of its card; NULL where that has none, and it is known by the rest */
    size_t node; /* where it was last seen; SIZE_MAX where that node is not in the roster */
    char *pci;   /* or NULL */
    char *hca;
    int port;
    int connections; /* as in struct demand */
};

struct roster_pair {
    size_t a;
    size_t b;
};

/* What similar HCAs gave in the parent campaign. A rerun's few pairs are no reference for
 * themselves.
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
    struct roster_exclusion *strays; /* of cards on other nodes, which may turn up on these */
    size_t stray_count;
    struct roster_owed *owed;
    size_t owed_count;
    struct strings unmatched; /* the names of -x that only a provider may yet give to a node */
};

/* Whether it is there only for the sake of other nodes, so that it need not be measured. */
static inline bool roster_node_is_spare(const struct roster_node *node)
{
    return node->spare || node->partner;
}

/* Whether the campaign logs in to the node. */
bool roster_node_is_visited(const struct roster_node *node, const struct settings *settings);

void roster_node_free(struct roster_node *node);
void roster_free(struct roster *roster);
