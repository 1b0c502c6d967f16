/* The words that users script against. Each table of names is in enum order and ends with NULL. */
#pragma once

#include "model/checks.h"

enum campaign_status {
    CAMPAIGN_INCOMPLETE,
    CAMPAIGN_PASS,
    CAMPAIGN_FAIL,
};

enum node_status {
    NODE_UNTESTED,
    NODE_GOOD,
    NODE_UNREACHABLE,
    NODE_SUSPECT,
    NODE_BAD,
};

enum hca_status {
    HCA_UNTESTED,
    HCA_UNUSED,
    HCA_EXCLUDED,
    HCA_GOOD,
    HCA_SUSPECT,
    HCA_BAD,
};

static inline bool hca_was_judged(enum hca_status status)
{
    return status == HCA_GOOD || status == HCA_SUSPECT || status == HCA_BAD;
}

enum pair_status {
    PAIR_UNFINISHED,
    PAIR_PASS,
    PAIR_DEGRADED,
    PAIR_FAIL,
    PAIR_SKIPPED,
};

enum measurement_status {
    MEASUREMENT_SKIPPED,
    MEASUREMENT_PASS,
    MEASUREMENT_FAIL,
};

enum severity {
    SEVERITY_WARNING,
    SEVERITY_FAULT,
};

/* What a kind of finding is about. */
enum finding_topic {
    TOPIC_TRANSFERS, /* how a port, or the path between two, carried traffic */
    TOPIC_FABRIC,    /* the same for a part of the network that no node answers for */
    TOPIC_LINKS,     /* the state of a node's cards and ports */
    TOPIC_SETUP,     /* its programs and settings, under any check */
    TOPIC_ABSENCE,   /* only that a node could not be tested */
};

struct finding_kind_row {
    enum finding_topic topic;
    enum node_status as_fault; /* what it makes of the nodes that it names */
    enum node_status as_warning;
    bool stops_port;     /* the port that it names is of no use, also where a spare stands in */
    const char *subject; /* what reports call one that names no node; NULL for the fabric */
};

// clang-format off
#define FINDING_KINDS(ROW)                                                                         \
    ROW(FINDING_NO_TRAFFIC,  "no-traffic",  TOPIC_TRANSFERS, NODE_BAD,         NODE_GOOD, true)    \
    ROW(FINDING_SLOW,        "slow",        TOPIC_TRANSFERS, NODE_BAD,         NODE_GOOD)          \
    ROW(FINDING_CORRUPT,     "corrupt",     TOPIC_TRANSFERS, NODE_BAD,         NODE_GOOD, true)    \
    ROW(FINDING_PORT_DOWN,   "port-down",   TOPIC_LINKS,     NODE_BAD,         NODE_GOOD, true)    \
    ROW(FINDING_MISSING,     "missing",     TOPIC_LINKS,     NODE_BAD,         NODE_GOOD, true)    \
    ROW(FINDING_MISMATCH,    "mismatch",    TOPIC_LINKS,     NODE_BAD,         NODE_GOOD,          \
        .subject = "fleet")                                                                        \
    ROW(FINDING_ERRORS,      "errors",      TOPIC_LINKS,     NODE_BAD,         NODE_GOOD)          \
    ROW(FINDING_NOT_READY,   "not-ready",   TOPIC_SETUP,     NODE_BAD,         NODE_GOOD)          \
    ROW(FINDING_TOOL,        "tool",        TOPIC_SETUP,     NODE_BAD,         NODE_GOOD)          \
    ROW(FINDING_ROUTING,     "routing",     TOPIC_TRANSFERS, NODE_BAD,         NODE_GOOD)          \
    ROW(FINDING_PATH,        "path",        TOPIC_TRANSFERS, NODE_SUSPECT,     NODE_SUSPECT)       \
    ROW(FINDING_AMBIGUOUS,   "ambiguous",   TOPIC_TRANSFERS, NODE_SUSPECT,     NODE_SUSPECT)       \
    ROW(FINDING_FABRIC,      "fabric",      TOPIC_FABRIC,    NODE_UNTESTED,    NODE_GOOD)          \
    ROW(FINDING_FLAKY,       "flaky",       TOPIC_TRANSFERS, NODE_SUSPECT,     NODE_SUSPECT)       \
    ROW(FINDING_UNREACHABLE, "unreachable", TOPIC_ABSENCE,   NODE_UNREACHABLE, NODE_UNREACHABLE)   \
    ROW(FINDING_BLOCKED,     "blocked",     TOPIC_SETUP,     NODE_UNTESTED,    NODE_GOOD)          \
    ROW(FINDING_DRIFT,       "drift",       TOPIC_TRANSFERS, NODE_SUSPECT,     NODE_SUSPECT)       \
    ROW(FINDING_PROVISION,   "provision",   TOPIC_ABSENCE,   NODE_UNTESTED,    NODE_GOOD,          \
        .subject = "provider")                                                                     \
    ROW(FINDING_BUSY,        "busy",        TOPIC_ABSENCE,   NODE_UNTESTED,    NODE_GOOD)
// clang-format on

enum finding_kind {
    FINDING_KINDS(TABLE_ID)
};

/* Whether a fault keeps its node from its RDMA work. People drain a node that is `bad`. */
enum harm {
    HARM_CERTAIN,
    HARM_POSSIBLE, /* so the node is `suspect` */
    HARM_UNKNOWN,  /* a check that was asked for could not be made, so it is `untested` */
};

/* What a finding's evidence points to. */
enum cause {
    CAUSE_UNKNOWN,
    CAUSE_PCIE,
    CAUSE_CABLE,
    CAUSE_BOND,
    CAUSE_DRIVER,
    CAUSE_SUBNET_MANAGER,
    CAUSE_GID_INDEX,
    CAUSE_NAMING,
    CAUSE_MTU,
    CAUSE_FIREWALL,
    CAUSE_GPUDIRECT,
    CAUSE_MEMLOCK,
    CAUSE_LIMIT,
    CAUSE_LOSS,
    CAUSE_LATENCY,
    CAUSE_MEMORY,
};

extern const char *const campaign_status_names[];
extern const char *const node_status_names[];
extern const char *const hca_status_names[];
extern const char *const pair_status_names[];
extern const char *const measurement_status_names[];
extern const char *const severity_names[];
extern const char *const finding_kind_names[];
extern const char *const cause_names[]; /* "" for CAUSE_UNKNOWN */
extern const struct finding_kind_row finding_kind_rows[];

/* What a finding makes of the nodes that it names. NODE_GOOD where it changes nothing. */
enum node_status finding_node_status(enum finding_kind kind, enum severity severity,
                                     enum harm harm);
