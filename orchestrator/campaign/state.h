/* The campaign's own state. Private to campaign/. */
#pragma once

#include "campaign/end.h"
#include "campaign/node.h"

/* How many nodes have a rail. */
struct holders {
    size_t tested;
    size_t withheld; /* under a standing exclusion */
};

struct lane {
    enum check check;
    size_t rail; /* NONE for a network that is on no rail */
    char *name;  /* the network in words; empty for RDMA */
    size_t fabric;
};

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
    struct fleet *fleet;
    struct probing *probing;     /* while the fleet is being built */
    struct preflight *preflight; /* from then on */
    struct holders holders[RAILS_MAX];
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
    bool incomplete;
    bool stopped;
    bool out_of_time; /* stopped by --deadline */
    bool ended;
    struct strings notes;

    struct actions actions;
    struct arena *arena; /* for what the records of this step point to */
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
    return roster_node_is_spare(&c->roster->nodes[node]) && !c->nodes[node].owed;
}

/* A fault, unless the node has the HCAs that --rails asks for without the one at issue. */
static inline enum severity node_severity(const struct campaign *c, size_t node)
{
    size_t ready = 0;

    for (size_t i = 0; i < c->nodes[node].hca_count; i++)
        ready += c->nodes[node].hcas[i].use == USE_READY;
    return severity_with_spares(c->settings, ready);
}

static inline const struct lane *end_lane(const struct campaign *c, const struct end *end)
{
    return &c->lanes[end->lane];
}

static inline bool end_is_rdma(const struct campaign *c, const struct end *end)
{
    return end_lane(c, end)->check == CHECK_RDMA;
}

/* How many of the node's RDMA ends pass the test; with NULL, how many it has. */
static inline size_t node_count_rails(const struct campaign *c, size_t place, end_test_fn *test)
{
    const struct node *node = &c->nodes[place];
    size_t count = 0;

    for (size_t i = 0; i < node->end_count; i++)
        count += end_is_rdma(c, &node->ends[i]) && (!test || test(&node->ends[i]));
    return count;
}

/* NULL for an end that is on no HCA. */
static inline struct hca *end_hca(const struct campaign *c, const struct end *end)
{
    return end->hca == NONE ? NULL : &c->nodes[end->node].hcas[end->hca];
}

static inline bool end_is_owed(const struct campaign *c, const struct end *end)
{
    return end_is_rdma(c, end) && end_hca(c, end)->owed;
}

static inline const char *end_label(const struct campaign *c, const struct end *end)
{
    return end->hca == NONE ? NULL : c->nodes[end->node].hcas[end->hca].label;
}

/* Whether two nodes are known to hang on different switch groups. */
static inline bool nodes_cross(const struct campaign *c, size_t a, size_t b)
{
    size_t x = c->nodes[a].group, y = c->nodes[b].group;

    return x != NONE && y != NONE && x != y;
}
