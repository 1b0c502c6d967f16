/* What the campaign knows of a node and its HCAs. */
#pragma once

#include "campaign/campaign.h"
#include "campaign/preflight/preflight.h"

/* After so many pairs that could not be carried through, a node is given up. */
enum {
    BROKEN_PAIRS = 2
};

#define REASON_IN_USE "it is in use"

/* One port of a card. It starts as the fleet and the preflight rules leave it. */
struct hca {
    const struct fleet_port *of;
    const struct hca_facts *card;
    const struct port_facts *port;
    const char *label;
    size_t rail; /* NONE for one that is no rail */
    enum port_use use;
    const char *reason; /* for any use but USE_READY */
    const char *oddity; /* how it differs from its peers, or NULL */
    enum cause slowed_by;
    char *errors;          /* the error counters that rose, or NULL */
    char *watched;         /* what --passive saw of it, or NULL */
    int64_t *error_counts; /* at its latest reading, or NULL */
    bool owed;             /* it has an open finding, so it is tested even as a spare */
    bool link_dropped;
    bool pcie_errors;
    bool condemned;             /* by a finding that stands for good */
    enum hca_status accused;    /* by the latest verdicts */
    struct status_record shown; /* as last recorded */
};

struct node {
    enum {
        NODE_AWAITED,
        NODE_PRESENT,
        NODE_GONE
    } state;
    const struct node_report *report; /* NULL for one that was never reached */
    size_t kind;                      /* nodes of one machine model share it */
    size_t fabric;
    size_t group; /* or NONE */
    size_t place; /* in `order` */
    struct hca *hcas;
    size_t hca_count;
    struct end *ends; /* by rising lane */
    size_t end_count;
    uint64_t in_service; /* a bit for each rail that can be loaded */
    int paired_round;    /* the latest in which it has a pair */
    bool shunned;        /* it is in use, or a spare that is not fit to be a partner */
    bool in_use;         /* at the latest look */
    bool was_in_use;
    bool owed;           /* one of its HCAs is */
    int flukes;          /* failures that the same pair did not repeat */
    bool unjudged_fault; /* it showed one as a partner or a spare, which is only a note */
    size_t short_rails;  /* so few it had in common with `short_with`, under --rails; or 0 */
    size_t short_with;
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

/* The node's HCA on a rail, or NULL. */
static inline struct hca *node_hca_on(const struct node *node, size_t rail)
{
    for (size_t i = 0; i < node->hca_count; i++)
        if (node->hcas[i].rail == rail)
            return &node->hcas[i];
    return NULL;
}

/* Or NULL. A missing card goes by its rail's name, which a renumbered card may have taken. */
static inline const struct hca *node_hca_of_finding(const struct node *node,
                                                    const struct finding *finding)
{
    for (size_t i = 0; finding->hca && finding->kind != FINDING_MISSING && i < node->hca_count; i++)
        if (text_equal(node->hcas[i].label, finding->hca) ||
            text_equal(node->hcas[i].card->name, finding->hca))
            return &node->hcas[i];
    return NULL;
}

/* The first reason stands. */
static inline void node_leave_untested(struct node *node, const char *reason)
{
    node->reason = node->reason ? node->reason : reason;
}
