/* One check of one attempt of a pair: what the campaign asks for, and what it gets back. */
#pragma once

#include "campaign/fleet/node_report.h"
#include "model/words.h"
#include "protocol/activity.h"
#include "protocol/facts.h"

/* One node's end of a lane. What does not apply is NULL. */
struct job_end {
    const struct hca_facts *card;
    const struct port_facts *port;
    int gid_index;
    const struct netdev_facts *netdev;
    const char *address; /* one of the interface's, with its prefix length */
    const char *primary; /* the node's, where that is a secondary VNIC's; likewise */
};

/* A rail, or a network that both nodes are on. Index 0 is node a throughout, and 1 is node b. */
struct job_lane {
    struct job_end ends[2];
    bool soaking; /* a soak goes on only while one such lane is left */
};

struct job {
    size_t pair;
    size_t nodes[2];
    const struct node_facts *facts[2];
    enum check check;
    unsigned tests; /* a bit for each enum test; each is run from both nodes, unless one_way */
    bool one_way;   /* the data goes from end 0 to end 1 only */
    bool reach; /* of no pair: only find out whether each lane's ends can meet; a port may recur */
    struct job_lane *lanes;
    size_t lane_count;
    int64_t deadline_ms; /* on the clock of the events */
    bool look;           /* first see whether a node is in use; if so, do nothing, unless forced */
    bool small_buffer;   /* RDMA: one that fits the processor's cache, in the place of --size */
    int soak_ms;         /* repeat `read` and `write` for so long, and give the worst of each */
    int watch_ms;        /* CHECK_LINKS, on one node: how long to watch its lanes' ends 0 */
};

/* What the ports' counters showed during a transfer. */
struct strain {
    bool held_back;  /* by the fabric, and not visibly on the receiver's account */
    bool surplus[2]; /* that end's port carried much more than the transfer */
};

enum outcome {
    OUTCOME_MEASURED,
    OUTCOME_NO_TRAFFIC, /* it failed between the two ends */
    OUTCOME_CORRUPT,
    /* The rest are known to be the doing of the end `side` alone. */
    OUTCOME_NOT_READY,    /* it could not set up */
    OUTCOME_TOOL,         /* the program that the check runs is broken there */
    OUTCOME_BLOCKED,      /* a firewall keeps the peer from its port */
    OUTCOME_LIMITED,      /* a resource limit of the login stopped it */
    OUTCOME_MISROUTED,    /* the bytes went through another NIC */
    OUTCOME_NOT_TESTABLE, /* the test does not apply to it, which is no fault */
};

static inline bool outcome_is_one_sided(enum outcome outcome)
{
    return outcome != OUTCOME_MEASURED && outcome != OUTCOME_NO_TRAFFIC &&
           outcome != OUTCOME_CORRUPT;
}

/* A lane's tests may stop at its first sample that is not OUTCOME_MEASURED. */
struct sample {
    size_t lane;
    enum test test;
    int from; /* the end that the data came from */
    enum outcome outcome;
    int side;
    double gbps;       /* or NAN */
    double latency_us; /* or NAN */
    json_t *figures;   /* an object of whatever else was measured, or NULL */
    char *detail;      /* why it failed; for a figure, the limit that the evidence points to */
    int stalled_ms;    /* the longest time without progress */
    struct strain strain;
};

/* The counters of one end's port around the job. */
struct counter_reading {
    size_t lane;
    int side;
    struct port_window window;
};

/* Why a node is gone. */
struct node_loss {
    const char *cause;
    const char *advice;
    const struct strings *log;
    bool unprovisioned; /* it was reached, and could not be set up */
};

struct job_result {
    size_t pair;
    struct sample *samples;
    size_t sample_count;
    struct counter_reading *readings;
    size_t reading_count;
    struct strings notes;   /* what was done otherwise than asked, for the report */
    const char *broken;     /* why the job could not be carried through, or NULL */
    struct strings logs[2]; /* the last lines of each agent's log */
    struct usage usage[2];  /* for a job with `look` */
};
