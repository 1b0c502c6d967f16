/* A finding as it is followed from campaign to campaign, until its parts have met its demand. */
#pragma once

#include "common/schema.h"
#include "model/words.h"

enum part_role {
    PART_NODE,
    PART_SLOT,     /* a port's place in its node, whichever card is there */
    PART_CARD,     /* a port of the card with a GUID, wherever that is */
    PART_IN_FLEET, /* a node of a campaign whose finding is about the fleet as a whole */
};

enum part_state {
    PART_OPEN,
    PART_MET,
    PART_GONE,     /* it is open again when a campaign sees it */
    PART_REPEATED, /* a later finding has taken over its demand */
    PART_CLOSED,   /* by a user */
};

/* What one campaign shows of a part. */
enum retest_result {
    RETEST_LEFT_OUT,   /* the campaign did not put it to the test */
    RETEST_IMPOSSIBLE, /* no choice of options would have made it do so */
    RETEST_MET,
    RETEST_GONE,
    RETEST_SHORT,       /* it passed the campaign's own gates, and not the finding's */
    RETEST_FOUND_AGAIN, /* the campaign has a finding of its own against it */
};

struct open_part {
    int64_t id;
    enum part_role role;
    enum part_state state;
    char *node; /* where it was last seen */
    char *hca;  /* NULL for a whole node; a rail's name where no card is there */
    char *rail;
    char *guid;
    char *pci;
    int port;
    char *address; /* of a network off the rails, or NULL */
    int ports;     /* how many its node had */
    bool excluded; /* a standing exclusion covers it */

    /* In the campaign that it is held against. */
    int64_t seen_node; /* rows of the database, or UNKNOWN */
    int64_t seen_hca;
    enum retest_result result;
    const char *why; /* for RETEST_LEFT_OUT and RETEST_IMPOSSIBLE */
    double gbps;     /* for RETEST_SHORT; NAN where it is the latency */
};

struct open_finding {
    int64_t id;
    int64_t serial; /* in v_findings */
    int campaign;   /* the latest that found it */
    int origin;     /* and the first */
    enum severity severity;
    enum finding_kind kind;
    enum node_status node_status; /* what it makes of its nodes */
    char *node;
    char *hca;
    char *peer;
    char *message;

    /* As in struct demand. */
    enum check check;
    int tests;
    double gate_gbps;
    double limit_us;
    int load;
    bool soak;
    bool same_partner;
    int connections;
    struct strings terms; /* "name=value" of its campaign's options, as far as they can bear */
    int compared;         /* how many nodes its campaign had reached */

    struct open_part *parts;
    size_t part_count;
};

struct open_findings {
    struct open_finding *items;
    size_t count;
};

extern const char *const part_role_names[];
extern const char *const part_state_names[];
extern const struct schema part_schema, open_finding_schema, open_findings_schema;

static inline bool open_finding_is_of_fleet(const struct open_finding *finding)
{
    return finding->part_count && finding->parts->role == PART_IN_FLEET;
}

/* Whether it says only that a node could not be tested. */
bool open_finding_is_absence(const struct open_finding *finding);

/* Whether it rests on what a node shows by itself, and not on traffic. */
bool open_finding_is_of_facts(const struct open_finding *finding);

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
    char *reason;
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
