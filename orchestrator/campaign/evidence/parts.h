/*
 * What is judged, and all that is known of it. A lane is one check on one rail or network, and an
 * end is one node's part in a lane: for RDMA, the port of an HCA. A result names the two ends and
 * the leaves that it went through.
 */
#pragma once

#include <math.h>

#include "campaign/evidence/result.h"
#include "campaign/job/congestion.h"
#include "campaign/job/output.h"
#include "campaign/preflight/preflight.h"

enum {
    BROKEN_PAIRS = 2, /* after so many that could not be carried through, a node is given up */
    PARTNERS_TO_CONVICT = 3,
    RETESTS_MAX = 40,
};

struct lane {
    enum check check;
    size_t rail; /* NONE for a network that is on no rail */
    char *name;  /* the network in words; empty for RDMA */
    size_t fabric;
    struct end **ends; /* in the fleet's order */
    size_t end_count;
    struct leaf **leaves;
    size_t leaf_count;
    size_t stuck_unplaced[TROUBLE_COUNT]; /* ends of no known leaf that keep having the trouble */
    bool troubled;                        /* one of its results has failed */
};

/* The switch that some ends of one lane hang on. */
struct leaf {
    const char *name;
    bool given; /* by the user or the provider, as a switch group; else its ports report it */
    struct end **ends;
    size_t end_count;
    bool works;   /* one of its ends has carried traffic */
    bool crossed; /* to another leaf */
};

/* RDMA ends that should be equally fast: of one kind of node, and one link rate. */
struct peer_class {
    size_t kind;
    char *product;
    double link_gbps;
    double inherited_gbps[RATED_COUNT]; /* the parent campaign's median, or NAN */
    double median_gbps[RATED_COUNT];    /* NAN until the first round is over */
    double top_gbps[RATED_COUNT];       /* that the best tenth reach; 0 among few */
    double spread_gbps[RATED_COUNT];    /* the median distance from the median */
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

/* What all results say of an end. It is worked out anew by evidence_weigh. */
struct verdict {
    enum standing standing;
    enum trouble trouble; /* of one that is suspect or convicted */
    uint16_t failed;      /* aspects, in any result */
    uint16_t passed;
    uint16_t reached; /* passed with a partner that could show all that it is to carry */
    uint16_t proved;  /* and under its heaviest load */
    int heaviest;
    float best_gbps[RATED_COUNT]; /* in its slower direction, under the conditions of `proved` */
    float gate_gbps;              /* that its writes must reach */
    uint8_t open_partners[TROUBLE_COUNT];   /* with which it has failed, and not passed since */
    uint8_t failed_partners[TROUBLE_COUNT]; /* with which it has failed beyond the common rate */
    uint8_t stuck; /* a bit for each trouble that it keeps having, also with a good partner */
    uint8_t open_failures; /* of which it is accused */
    uint8_t retests_due;   /* to show that it does not fail now and then */
    bool charged;          /* a failure counts against it */
    bool beyond_chance;
    bool now_and_then;       /* it is beyond chance, though it has passed in between */
    bool wants_near_partner; /* it has yet to fail with a partner that it has passed with */
    bool wants_neighbour;    /* noise on the spine has spoilt one of its results */
    bool leaf_in_doubt;      /* it is convicted, and no other end shows that its leaf works */
    uint8_t on_path;         /* a bit for each trouble that a path of its has */
    float odds;              /* against chance */
};

struct end {
    size_t node;
    size_t lane;
    size_t port; /* or NONE */
    const struct netdev_facts *netdev;
    const char *address;
    struct end *rdma;   /* for another check over a rail: the node's RDMA end on it, or NULL */
    struct leaf *leaf;  /* NULL where nothing tells */
    size_t peer_class;  /* for RDMA */
    float ceiling_gbps; /* with all of its node's rails loaded; or NAN */
    float held_gbps;    /* to which a limit of every such host holds it; or INFINITY */

    struct result **results;
    size_t result_count;
    enum measurement_status alone; /* of a slow rail with no other load */
    float alone_gbps;
    bool held_apart;   /* it is fast beside its node's other slow rails too, so it shares no
                          bottleneck with them */
    struct held_back { /* the latest rate to which what it received was held back */
        float gbps;
        bool own; /* it was the same with another sender */
        const struct end *sender;
    } held_back[RATED_COUNT];
    bool soaked;    /* it has got through a whole soak */
    bool exhausted; /* no further partner could be found for it */
    bool out;
    bool waived; /* out, and nothing is lost by that */
    struct verdict verdict;
};

/* One port of a card. It starts as the preflight rules leave it. */
struct hca_state {
    const struct fleet_port *of;
    enum port_use use;
    const char *reason;    /* for any use but USE_READY */
    char *errors;          /* the error counters that rose, or NULL */
    int64_t *error_counts; /* at its latest reading, or NULL */
    bool link_dropped;
    bool pcie_errors;
    bool broken;             /* it has shown a fault by itself */
    struct watched *watched; /* what --passive saw, or NULL */
};

struct watched {
    struct traffic traffic;
    bool held_back;
    bool pauses;
    char *rises; /* the counters of congestion and damage that rose, in words, or NULL */
    double lost_packets;
    char *losses; /* likewise of lost packets, where they are more than a sound port has */
};

struct node_state {
    enum {
        NODE_AWAITED,
        NODE_PRESENT,
        NODE_GONE
    } presence;
    const struct fleet_node *of;
    struct hca_state *ports; /* as in the fleet */
    struct end *ends;        /* by rising lane */
    size_t end_count;
    const struct job *job; /* of the pair that it is in, once that has a result; or NULL */
    bool owed;             /* one of its ports has an open finding */
    bool unfit;            /* as a partner: it is a spare with a fault */
    bool in_use;           /* at the latest look */
    bool was_in_use;
    bool left_alone;    /* for that reason */
    int broken_pairs;   /* that ran out of time, or that an agent refused */
    size_t broken_with; /* its partner in the last of those */
};

/* What one node has shown by itself, with no partner to share the blame. */
struct incident {
    enum incident_kind {
        INCIDENT_SYMPTOM,     /* `outcome`, of `ends` */
        INCIDENT_LINK_ERRORS, /* `port` */
        INCIDENT_LINK_DROP,
        INCIDENT_PCIE_ERRORS,
        INCIDENT_IN_USE,
        INCIDENT_GIVEN_UP, /* `cause` */
    } kind;
    size_t node;
    size_t port;
    enum outcome outcome;
    const struct end *ends[RDMA_RAILS_MAX];
    size_t end_count;
    bool final; /* no spare rail can be tried in its place */
    const char *cause;
    struct strings *evidence;
};

/* A part that many ends of one lane share, and that explains their failures. */
struct shared_fault {
    enum scope {
        SCOPE_LANE,
        SCOPE_LEAF,
        SCOPE_UPLINKS, /* of `leaf` */
        SCOPE_CROWD,   /* ends whose leaves are not known, and too many to fail by themselves */
        SCOPE_SPINE,   /* many paths across it */
    } scope;
    size_t lane;
    const struct leaf *leaf;
    enum trouble trouble;
    struct end **ends;
    size_t end_count;
    const struct result *example;
};

enum limit_step {
    STEP_TOGETHER,
    STEP_ALONE,
    STEP_CACHED, /* together, from a buffer that fits the cache */
    STEP_SELF_A, /* each node to itself */
    STEP_SELF_B,
    STEP_COUNT
};

/* What holds the rails of one kind of node under their ceiling, as experiments show it. */
struct host_limit {
    struct rail_set rails;         /* that are held back */
    struct rail_set slow_together; /* in the experiment; only those tell anything alone */
    bool suspected;                /* so that experiments are made */
    size_t nodes[2];               /* on which they are made */
    size_t node_count;             /* of its kind */
    double shares[STEP_COUNT];     /* of the ceiling; 0 where not measured */
    double gbps[STEP_COUNT];
    bool holds;
};

struct evidence {
    const struct settings *settings;
    const struct fleet *fleet;
    const struct preflight *preflight; /* NULL until the fleet is built */
    struct output *out;
    struct node_state *nodes;
    size_t node_count;
    struct lane *lanes;
    size_t lane_count;
    size_t end_counts[CHECK_COUNT];
    struct peer_class *classes;
    size_t class_count;
    struct host_limit *limits; /* by kind of node */

    struct result **results;
    size_t result_count;
    uint32_t job_count;
    int last_round;
    struct incident *incidents; /* of the current step */
    size_t incident_count;
    bool stale; /* something has arrived since evidence_weigh */

    double usual_latency_us[2]; /* near and far; NAN where not known */
    double usual_losses[2];
    struct tally *tallies; /* of chance.c */
    struct shared_fault *shared;
    size_t shared_count;
};

typedef bool end_test_fn(const struct end *end);

static inline const char *node_id(const struct evidence *e, size_t node)
{
    return fleet_node_id(e->fleet, node);
}

static inline bool node_is_partner(const struct evidence *e, size_t node)
{
    return node != NONE && e->fleet->roster->nodes[node].partner;
}

/* Whether it is there only for the sake of other nodes, so that it need not be measured. */
static inline bool node_is_spare(const struct evidence *e, size_t node)
{
    return roster_node_is_spare(&e->fleet->roster->nodes[node]) && !e->nodes[node].owed;
}

static inline bool node_can_pair(const struct node_state *node)
{
    return node->presence == NODE_PRESENT && !node->unfit && !node->left_alone &&
           node->broken_pairs < BROKEN_PAIRS;
}

/* Whether two nodes are known to hang on different switches. */
static inline bool nodes_cross(const struct evidence *e, size_t a, size_t b)
{
    size_t x = e->nodes[a].of->leaf, y = e->nodes[b].of->leaf;

    return x != NONE && y != NONE && x != y;
}

static inline bool ends_cross(const struct end *a, const struct end *b)
{
    return a->leaf && b->leaf && a->leaf != b->leaf;
}

static inline const struct lane *end_lane(const struct evidence *e, const struct end *end)
{
    return &e->lanes[end->lane];
}

static inline bool end_is_rdma(const struct evidence *e, const struct end *end)
{
    return end_lane(e, end)->check == CHECK_RDMA;
}

/* NULL for an end that is on no HCA. */
static inline const struct fleet_port *end_port(const struct evidence *e, const struct end *end)
{
    return end->port == NONE ? NULL : e->nodes[end->node].ports[end->port].of;
}

static inline const char *end_label(const struct evidence *e, const struct end *end)
{
    return end->port == NONE ? NULL : end_port(e, end)->label;
}

static inline bool end_is_clear(const struct end *end)
{
    return end->verdict.standing == STANDING_CLEAR;
}

/* Whether a test of it can still change its verdict. */
static inline bool end_is_undecided(const struct end *end)
{
    enum standing standing = end->verdict.standing;

    return standing == STANDING_UNMEASURED || standing == STANDING_CLEAR ||
           standing == STANDING_SUSPECT;
}

/* Whether it can add to its node's load. */
static inline bool end_can_carry(const struct end *end)
{
    return end_is_undecided(end) ||
           (end->verdict.standing == STANDING_CONVICTED && end->verdict.trouble < TROUBLE_DEAD);
}

/* How many of the node's RDMA ends pass the test; with NULL, how many it has. */
static inline size_t node_count_rails(const struct evidence *e, size_t place, end_test_fn *test)
{
    const struct node_state *node = &e->nodes[place];
    size_t count = 0;

    for (size_t i = 0; i < node->end_count; i++)
        count += end_is_rdma(e, &node->ends[i]) && (!test || test(&node->ends[i]));
    return count;
}

/* A fault, unless the node has the HCAs that --rails asks for without the one at issue. */
static inline enum severity node_severity(const struct evidence *e, size_t node)
{
    size_t ready = 0;

    for (size_t i = 0; i < e->nodes[node].of->port_count; i++)
        ready += e->nodes[node].ports[i].use == USE_READY;
    return severity_with_spares(e->settings, ready);
}

/* The aspects in which the result failed, as the end sees them. */
static inline unsigned result_failed_for(const struct result *result, const struct end *end)
{
    return aspects_seen_from(result_side(result, end), result->failed);
}

/* The aspects in which the end has passed at some time, with a partner as fast as this result's. */
static inline unsigned result_shown_by(const struct result *result, const struct end *end)
{
    return result->matched[result_side(result, end)] ? end->verdict.reached : end->verdict.passed;
}

/* Whether a spare rail may make up for it. */
static inline bool trouble_may_be_retried(const struct settings *settings, enum trouble trouble)
{
    return settings->retry_on == RETRY_ON_ANY || trouble == TROUBLE_DEAD;
}

/* Adds an incident. Its evidence lasts for the step. */
static inline struct incident *incident_add(struct evidence *e, enum incident_kind kind,
                                            size_t node)
{
    struct incident *incident = APPEND(e->incidents, e->incident_count);

    *incident = (struct incident){kind, node, NONE, .evidence = arena_list(e->out->arena)};
    return incident;
}
