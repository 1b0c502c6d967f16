/*
 * The bodies of the RDMA messages. One attempt of a pair is, at both ends:
 *
 *     open, connect, { fill, run (at one end), check (at the receiving end) }..., close
 *
 * Every list of rails has one entry for each rail of `open`, in that order. A rail that fails
 * never fails the request: its entry in the reply carries the symptom. Unless that is
 * SYMPTOM_CORRUPT, the rail is then out of use at that end, and repeats it until `close`.
 */
#pragma once

#include "protocol/schema.h"

enum {
    RDMA_RAILS_MAX = 64,
    RDMA_QPS_MAX = 64,
    RDMA_SIDES = 2, /* One agent can hold both ends, for a loopback between its HCAs. */
    RDMA_SIZE_MIN = 4096,
    RDMA_DURATION_MS_MAX = 86400000,
    RDMA_STALL_MS_MAX = 600000,
    /* How long a driver may take, plus 1 s for each 32 MiB of a buffer. */
    RDMA_SETUP_MS = 8000, /* probe, open, fill, check */
    RDMA_CLOSE_MS = 3000,
};

#define RDMA_SIZE_MAX (INT64_C(1) << 40)

enum rdma_test {
    RDMA_READ_COLD,
    RDMA_READ,
    RDMA_WRITE,
    RDMA_LATENCY,
};

/* What was seen. Whose fault it is, is for the orchestrator to say. */
enum symptom {
    SYMPTOM_NONE,
    SYMPTOM_UNSUPPORTED, /* the device has no RC queue pairs */
    SYMPTOM_SETUP,       /* this end failed by itself: no device file, memory, GID or queues */
    SYMPTOM_CONNECT,     /* the queue pairs could not be brought to the peer */
    SYMPTOM_STALLED,     /* no request completed for `stall_ms`, or a call never returned */
    SYMPTOM_COMPLETION,  /* a request completed with an error */
    SYMPTOM_CORRUPT,     /* the buffer does not hold the bytes that were sent */
};

struct rdma_port {
    char *hca;
    int port;
    int gid_index;
};

/* All that the other end needs. The orchestrator passes it on unread. */
struct rdma_endpoint {
    int lid;
    char *gid;
    bool needs_grh; /* it takes only packets with a global route header */
    int mtu_bytes;
    int psn;
    struct rdma_qp *qps;
    size_t qp_count;
    int64_t address;
    int64_t rkey;
    int64_t size_bytes;
    int64_t max_message_bytes;
    int max_reads; /* RDMA reads that it can serve at once on each queue pair */
};

struct rdma_qp {
    int number;
};

/* MESSAGE_RDMA_PROBE uses only `ports`. UNKNOWN leaves a fabric setting to the agent. */
struct rdma_open {
    int side;
    int64_t size_bytes;
    int qps;
    int tos;
    int sl;
    int pkey;
    struct rdma_port *ports;
    size_t port_count;
};

struct rdma_step_rail {
    bool active;               /* false: leave this rail alone, and answer SYMPTOM_NONE */
    struct rdma_endpoint peer; /* connect */
    int64_t pattern;           /* fill, check: the seed of the bytes */
    int64_t bytes;             /* check: how many, from the start of the buffer */
};

/* Every request after `open`. */
struct rdma_step {
    int side;
    enum rdma_test test; /* run */
    int duration_ms;     /* run */
    int stall_ms;        /* connect, run: give a rail up after so long without progress */
    struct rdma_step_rail *rails;
    size_t rail_count;
};

struct rdma_outcome {
    enum symptom symptom;
    char *detail;                  /* the symptom in words */
    struct rdma_endpoint endpoint; /* open */
    double gbps;                   /* run */
    int64_t bytes;                 /* run: how much of the buffer, from its start, was moved */
};

/* The reply to every RDMA request. */
struct rdma_outcomes {
    struct rdma_outcome *rails;
    size_t rail_count;
};

extern const char *const rdma_test_names[];
extern const char *const symptom_names[];

extern const struct schema rdma_endpoint_schema, rdma_open_schema, rdma_step_rail_schema,
    rdma_step_schema, rdma_outcome_schema, rdma_outcomes_schema;
