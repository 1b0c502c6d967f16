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
