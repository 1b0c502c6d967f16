/* The bandwidths of a node's cards and networks, in one campaign and in the similar ones before. */
#pragma once

#include "db/nodes.h"

enum {
    HISTORY_CAMPAIGNS = 12 /* similar ones, that say what is usual */
};

/* A bandwidth in the similar campaigns before. */
struct usual_bandwidth {
    size_t count; /* of those campaigns */
    double median_gbps;
    double least_gbps;
    double most_gbps;
    double variance; /* relative to the median */
    double noise;    /* the share of the median by which it may differ by chance */
    bool drifted;    /* it had drifted already in the last of the similar campaigns */
    int64_t latest;  /* the node's last row in which it was measured */
    int campaign;    /* of that row */
};

/*
 * The best figure of one test in one direction, over one HCA or one network off the rails. The
 * best, because a transfer is only as fast as its slower end.
 */
struct bandwidth {
    int64_t hca;    /* or UNKNOWN */
    char *identity; /* these two are NULL off the rails */
    char *label;
    double link_gbps;
    char *address; /* off the rails */
    bool only;     /* it is the node's only network off the rails, whatever its address */
    enum check check;
    char *test;
    bool sent;
    double gbps;
    bool drifted; /* the campaign has a finding of drift on it */
    bool blamed;  /* or a fault, which says more */
    struct bandwidth_partner {
        int64_t node;
        int64_t hca;
        char *address;
    } * partners;
    size_t partner_count;
    struct usual_bandwidth usual;
};

struct bandwidths {
    struct bandwidth *items;
    size_t count;
};

/* Which measurements count. */
enum bandwidth_basis {
    BANDWIDTHS_MEASURED,
    BANDWIDTHS_PASSED,
    BANDWIDTHS_SURVEYED, /* passed, and not in a retest, which may run a rail with no other load */
};

/* The caller frees `out` with bandwidths_free, also after a failure. */
int bandwidths_read(struct db *db, struct campaign_node *node, enum bandwidth_basis basis,
                    struct bandwidths *out, struct error *err);
void bandwidths_free(struct bandwidths *bandwidths);

/* The bandwidth of the same card or network, test and direction in another campaign, or NULL. */
const struct bandwidth *bandwidths_find(const struct bandwidths *bandwidths,
                                        const struct bandwidth *wanted);

/* The caller frees its `items`. */
struct node_ranges bandwidths_ranges(const struct bandwidths *bandwidths);

/* Gives each bandwidth its `usual`, from the machine's similar campaigns below `before`. */
int bandwidths_read_usual(struct db *db, const struct campaign_node *node, int before,
                          struct bandwidths *bandwidths, struct error *err);
