/* What a node's cards and networks are good for, in one campaign and as a rule. */
#pragma once

#include "db/nodes.h"

/* A level in the like campaigns before. */
struct norm {
    size_t count; /* of those campaigns */
    double median_gbps;
    double least_gbps;
    double most_gbps;
    double variance; /* relative to the median */
    double noise;    /* the share of the median by which it may differ by chance */
    bool lapsed;     /* it had drifted already in the last of the like campaigns */
    int64_t latest;  /* the last visit at which it was measured */
    int campaign;    /* of that visit */
};

/*
 * The best figure of one test in one direction, over one HCA or one network off the rails. The
 * best, because a transfer is only as fast as its slower end.
 */
struct level {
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
    struct level_partner {
        int64_t node;
        int64_t hca;
        char *address;
    } * partners;
    size_t partner_count;
    struct norm norm;
};

struct levels {
    struct level *items;
    size_t count;
};

/* Which measurements count. */
enum level_basis {
    LEVELS_MEASURED,
    LEVELS_PASSED,
    LEVELS_SURVEYED, /* passed, and not in a retest, which may run a rail with no other load */
};

/* The caller frees `out` with levels_free, also after a failure. */
int levels_read(struct db *db, struct campaign_node *visit, enum level_basis basis,
                struct levels *out, struct error *err);
void levels_free(struct levels *levels);

/* The level of the same card or network, test and direction at another visit, or NULL. */
const struct level *levels_find(const struct levels *levels, const struct level *wanted);

/* Gives each level its norm, from the machine's like campaigns below `before`. */
int levels_recall(struct db *db, const struct campaign_node *visit, int before,
                  struct levels *levels, struct error *err);
