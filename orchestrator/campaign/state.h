/*
 * The campaign's own state. Private to campaign/.
 *
 * A lane is one check on one rail or network, and an end is one node's part in a lane. Ends are
 * what gets judged: a failure accuses two of them, until passes with other partners tell them
 * apart.
 */
#pragma once

#include "campaign/campaign.h"

/* `read` and `write`, the tests that are held against like rails. */
enum {
    RATED_TESTS = 2
};

/* The fewest nodes whose failing together is put down to their switch. */
enum {
    GROUP_LEAST = 3
};

/* After so many pairs that could not be carried through, a node is given up. */
enum {
    BROKEN_PAIRS = 2
};

#define REASON_IN_USE "it is in use"

static inline int rated_place(enum test test)
{
    return test == TEST_READ ? 0 : test == TEST_WRITE ? 1 : UNKNOWN;
}

/* One port of a card. */
struct hca {
    const struct hca_facts *card;
    const struct port_facts *port;
    char *label;
    size_t rail; /* NONE for one that is no rail */
    enum hca_use {
        USE_READY,
        USE_DOWN,       /* or without an address, or below its peers */
        USE_BROKEN,     /* it failed by itself, with no partner involved */
        USE_UNTESTABLE, /* it should be tested and cannot be, through no fault */
        USE_UNUSED,
        USE_EXCLUDED,
    } use;
    const char *reason;    /* for any use but USE_READY */
    char *errors;          /* the error counters that rose, or NULL */
    char *oddity;          /* how it differs from its peers, or NULL */
    char *watched;         /* what --passive saw of it, or NULL */
    int64_t *error_counts; /* at its latest reading, or NULL */
    bool link_dropped;
    bool pcie_errors;
    bool condemned;             /* by a finding that stands for good */
    enum hca_status accused;    /* by the latest verdicts */
    struct status_record shown; /* as last recorded */
};

struct rail {
    const char *name; /* that of its HCA on the first node that has all of its rails */
    enum link_layer link_layer;
    const struct hca **models; /* its first HCA on each kind of node */
    size_t *model_kinds;
    size_t model_count;
    size_t holders;
};

struct lane {
    enum check check;
    size_t rail; /* NONE for a network that is on no rail */
    char *name;  /* the network in words; empty for RDMA */
};

struct pass {
    int round; /* 0 for none */
    size_t pair;
    struct end *partner;
    uint64_t load;           /* a bit for each rail that was moving data meanwhile */
    float gbps[RATED_TESTS]; /* the slower direction */
    bool congested;
};

/* In rising order of gravity. */
enum trouble {
    TROUBLE_SLOW,
    TROUBLE_DEAD,
    TROUBLE_CORRUPT,
};

/* How one lane failed in one pair. */
struct trial {
    struct end *ends[2];
    int round;
    enum trouble trouble;
    uint8_t failures[TEST_COUNT]; /* in how many attempts each test failed */
    int attempts;                 /* that failed */
    uint64_t load;
    uint64_t crowd;  /* the rails that were slow together, which may share a bottleneck */
    int witness;     /* the side that had just passed while the other was suspect, or UNKNOWN */
    bool rematch;    /* both ends had been cleared since they last failed together */
    bool cleared[2]; /* each end, by a pass before its latest */
    bool congested;  /* in every attempt it was only slow, under others' traffic */
    bool recovered;  /* the same two ends have passed together since */
    enum account {   /* worked out anew after each round */
        ACCOUNT_NONE,
        ACCOUNT_END,  /* a verdict on one of its ends explains it */
        ACCOUNT_PATH, /* it goes on failing, and both ends pass with others */
        ACCOUNT_AREA,
    } account;
    bool told;      /* it is in a finding of claims.c */
    enum test test; /* the rest is of its gravest failure */
    int from;
    bool one_way; /* the same test passed in the other direction */
    double gbps;
    char *error;
    enum measurement_status ping; /* on the same rail, in the same pair */
    char *logs[2];
};

enum standing {
    STANDING_UNMEASURED,
    STANDING_CLEAR,
    STANDING_SUSPECT,
    STANDING_CONVICTED,
    STANDING_FABRIC, /* it fails, and so do those around it */
    STANDING_MOOT,   /* over a rail whose RDMA is not clear */
    STANDING_OUT,    /* it failed by itself, or cannot be tested */
};

struct end {
    size_t node;
    size_t lane;
    size_t hca; /* or NONE */
    const struct netdev_facts *netdev;
    const char *address;
    struct end *rdma; /* for another check over a rail: the node's RDMA end on it, or NULL */
    size_t like;      /* for RDMA: its place in `likes` */

    struct trial **trials;
    size_t trial_count;
    struct pass passes[2]; /* the latest first */
    float best_gbps[RATED_TESTS];
    enum measurement_status alone; /* a slow rail with no other load */
    float alone_gbps;
    struct held { /* the latest rate to which what it received was held back */
        float gbps;
        bool own; /* it was the same with another sender */
        const struct end *sender;
    } held[RATED_TESTS];
    bool soaked;
    int soak_tries;
    uint8_t tries; /* follow-up pairs since it last passed */
    uint8_t alone_tries;
    bool exhausted; /* no further partner could be found for it */
    bool out;
    bool waived; /* out, and nothing is lost by that */

    /* Worked out anew after each round. */
    enum standing standing;
    enum trouble trouble; /* of one that is stuck or convicted */
    bool stuck;           /* it has failed with three partners and passed with none since */
    bool on_path;         /* it has a trial of ACCOUNT_PATH */
    bool named;           /* by a finding of claims.c */
};

struct node {
    enum {
        NODE_AWAITED,
        NODE_PRESENT,
        NODE_GONE
    } state;
    const struct node_report *report; /* NULL for one that was never reached */
    size_t kind;                      /* nodes of one machine model share it */
    size_t group;                     /* or NONE */
    size_t place;                     /* in `order` */
    struct hca *hcas;
    size_t hca_count;
    struct end *ends; /* by rising lane */
    size_t end_count;
    uint64_t in_service; /* a bit for each rail that can be loaded */
    int paired_round;    /* the latest in which it has a pair */
    bool shunned;        /* it is in use, or a spare that is not fit to be a partner */
    bool in_use;         /* at the latest look */
    bool was_in_use;
    int flukes;                 /* failures that the same pair did not repeat */
    int broken_pairs;           /* that ran out of time, or that an agent refused */
    size_t broken_with;         /* its partner in the last of those */
    enum node_status condemned; /* the best that findings which stand for good allow */
    enum node_status accused;   /* the same for the latest verdicts */
    const char *reason;         /* why it is untested */
    struct status_record shown;
};

static inline bool node_can_pair(const struct node *node)
{
    return node->state == NODE_PRESENT && !node->shunned && node->broken_pairs < BROKEN_PAIRS;
}

/* The first reason stands. */
static inline void node_leave_untested(struct node *node, const char *reason)
{
    node->reason = node->reason ? node->reason : reason;
}

/* RDMA ends that should be equally fast: of one kind of node, and one link rate. */
struct like {
    size_t kind;
    char *product;
    double link_gbps;
    double inherited_gbps[RATED_TESTS]; /* the parent campaign's median, or NAN */
    double median_gbps[RATED_TESTS];    /* NAN until the first round is over */
};

/* A part of the fabric in which one lane fails. */
struct area {
    size_t lane;
    enum area_scope {
        AREA_FLEET,
        AREA_GROUP,
        AREA_RUN,     /* neighbours in the inventory, whose group is not known */
        AREA_BETWEEN, /* it works nearby, and fails across the spine */
    } scope;
    struct end **ends;
    size_t end_count;
};

struct campaign {
    const struct settings *settings;
    const struct roster *roster;
    int64_t now_ms;
    uint64_t random;

    struct node *nodes;
    size_t node_count;
    size_t awaited;
    size_t *order; /* the nodes by group, and in a group as in the inventory */
    size_t kind_count;
    size_t group_count;
    struct rail *rails;
    size_t rail_count;
    struct lane *lanes;
    size_t lane_count;
    struct like *likes;
    size_t like_count;
    uint32_t *crossings; /* by group and lane: passes with a partner from another group */
    int failures_needed; /* of one test in a row, before chance is ruled out */

    int round;
    int survey;          /* the next */
    bool any_partners;   /* some pair so far was of two nodes */
    int follow_ups;      /* rounds since the last survey */
    bool *rerun_planned; /* for each pair of the roster */
    struct pair **pairs; /* of this round; NULL once over */
    size_t pair_count;
    size_t first_pair; /* the number of pairs[0] in the campaign */
    size_t started;
    size_t running;
    struct watched_node *watched; /* for each node, once --passive has begun to watch */

    struct trial **trials;
    size_t trial_count;
    struct area *areas;
    size_t area_count;
    size_t faults;         /* findings that stand for good */
    size_t verdict_faults; /* of the latest verdicts */
    size_t warnings;
    size_t verdict_warnings;
    bool incomplete;
    bool stopped;
    bool out_of_time; /* stopped by --deadline */
    bool ended;
    struct strings notes;

    struct actions actions;
    struct strings texts; /* that the records of this step point to */
    struct finding **findings;
    size_t finding_count;
    struct strings **lists;
    size_t list_count;
};

static inline const char *node_id(const struct campaign *c, size_t node)
{
    return c->roster->nodes[node].id;
}

static inline bool node_is_partner(const struct campaign *c, size_t node)
{
    return node != NONE && c->roster->nodes[node].partner;
}

/* Whether it is there only for the sake of other nodes, so that it need not be measured. */
static inline bool node_is_spare(const struct campaign *c, size_t node)
{
    return c->roster->nodes[node].spare || c->roster->nodes[node].partner;
}

static inline const struct lane *end_lane(const struct campaign *c, const struct end *end)
{
    return &c->lanes[end->lane];
}

static inline bool end_is_rdma(const struct campaign *c, const struct end *end)
{
    return end_lane(c, end)->check == CHECK_RDMA;
}

/* NULL for an end that is on no HCA. */
static inline struct hca *end_hca(const struct campaign *c, const struct end *end)
{
    return end->hca == NONE ? NULL : &c->nodes[end->node].hcas[end->hca];
}

static inline const char *end_label(const struct campaign *c, const struct end *end)
{
    return end->hca == NONE ? NULL : c->nodes[end->node].hcas[end->hca].label;
}

static inline const struct trial *end_last_trial(const struct end *end)
{
    return end->trials[end->trial_count - 1];
}

/* Its latest slow trial; without one, its latest. */
static inline const struct trial *end_slow_trial(const struct end *end)
{
    for (size_t i = end->trial_count; i > 0; i--)
        if (end->trials[i - 1]->trouble == TROUBLE_SLOW)
            return end->trials[i - 1];
    return end_last_trial(end);
}

/* Whether nothing suggests that it would fail. Accepts NULL. */
static inline bool end_may_carry(const struct end *end)
{
    return end && !end->stuck && (end->passes[0].round || !end->trial_count) && !end->out;
}

static inline bool end_may_be_slow(const struct end *end)
{
    return end->standing == STANDING_SUSPECT && end->trouble == TROUBLE_SLOW;
}

static inline uint64_t rail_bit(size_t rail)
{
    return (uint64_t)1 << rail % 64;
}

/* Whether two nodes are known to hang on different switch groups. */
static inline bool nodes_cross(const struct campaign *c, size_t a, size_t b)
{
    size_t x = c->nodes[a].group, y = c->nodes[b].group;

    return x != NONE && y != NONE && x != y;
}
