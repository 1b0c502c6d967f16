/*
 * The bodies of the RDMA messages. One attempt of a pair is, at both ends:
 *
 *     open, connect, { fill, run (at one end), check (at the receiving end) }..., close
 *
 * Rails that go through RDMA CM need side 0's `connect` to be sent before side 1's, and then one
 * more to side 0, with `confirm`. A reach probe leaves out `fill` and `check`. With `both_ways`,
 * both ends run at once, and both check.
 *
 * Every list of rails has one entry for each rail of `open`, in that order. A rail that fails
 * never fails the request: its entry in the reply carries the symptom. Unless that is
 * SYMPTOM_CORRUPT, the rail is then out of use at that end, and repeats it until `close`.
 */
#pragma once

#include "protocol/counters.h"

enum {
    RDMA_RAILS_MAX = 64,
    RDMA_QPS_MAX = 64,
    RDMA_PKEYS_MAX = 128,
    RDMA_TOS_MAX = 255,
    RDMA_SL_MAX = 15,
    RDMA_SIDES = 2, /* One agent can hold both ends, for a loopback between its HCAs. */
    RDMA_SIZE_MIN = 4096,
    RDMA_DURATION_MS_MAX = 86400000,
    RDMA_STALL_MS_MAX = 600000,
    /* How long a driver may take, plus 1 s for each 32 MiB of a buffer. */
    RDMA_SETUP_MS = 8000, /* probe, open, fill, check */
    RDMA_CLOSE_MS = 3000,
    RDMA_GPU_START_MS = 60000, /* more for an `open` on GPUs, whose driver may have to start */
    RDMA_LATENCY_BYTES = RDMA_SIZE_MIN, /* all of a buffer that RDMA_LATENCY touches */
};

#define RDMA_SIZE_MAX (INT64_C(1) << 40)

enum rdma_test {
    RDMA_READ_COLD, /* once through the buffer with no warm-up, or as far as the duration allows */
    RDMA_READ,
    RDMA_WRITE,
    RDMA_LATENCY, /* small reads, one at a time, for at most the duration */
};

/* How a buffer was made known to its HCA. */
enum registration {
    REGISTRATION_HOST,
    REGISTRATION_DMA_BUF,
    REGISTRATION_PEERMEM,
};

/* What was seen. Whose fault it is, is for the orchestrator to say. */
enum symptom {
    SYMPTOM_NONE,
    SYMPTOM_UNSUPPORTED, /* the device has no RC queue pairs */
    SYMPTOM_SETUP,       /* this end failed by itself: no device file, memory, GID or queues */
    SYMPTOM_LIMITED,     /* a resource limit of the login stopped it, which the detail names */
    SYMPTOM_CONNECT,     /* the queue pairs could not be brought to the peer */
    SYMPTOM_STALLED,     /* no request completed for `stall_ms`, or a call never returned */
    SYMPTOM_COMPLETION,  /* a request completed with an error */
    SYMPTOM_CORRUPT,     /* the buffer does not hold the bytes that were sent */
};

struct rdma_port {
    char *hca;
    int port;
    int gid_index;
    /* The rest is for `open` only. */
    char *gid; /* RoCE: if given, the GID of this value and version, whatever its index is now */
    bool roce_v2;
    char *cm_address; /* if given, the rail connects through RDMA CM, from this IP address */
    int numa;         /* of its thread and host memory; UNKNOWN for the HCA's own */
    char *gpu;        /* with on_gpu: the PCI address of the buffer's GPU */
    int gpu_turn;     /* or else which of the driver's GPUs, wrapping round */
    int tos;          /* the traffic class; UNKNOWN for none */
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
    struct rdma_pkey *pkeys; /* InfiniBand: the partitions that it may use */
    size_t pkey_count;
    int64_t address;
    int64_t rkey;
    int64_t size_bytes;
    int64_t max_message_bytes;
    int max_reads; /* RDMA reads that it can serve at once on each queue pair */
    int cm_port;   /* through RDMA CM; `gid` is then its IP address, and `qps` empty */
};

struct rdma_qp {
    int number;
};

struct rdma_pkey {
    int key;
};

/* MESSAGE_RDMA_PROBE uses only `ports`. UNKNOWN leaves a fabric setting to the agent. */
struct rdma_open {
    int side;
    int64_t size_bytes;
    int qps;
    int sl;
    int pkey;
    struct rdma_port *ports;
    size_t port_count;
    bool on_gpu;
    bool reach; /* only to see whether the ends can meet: the shortest queues, and no counters */
};

struct rdma_step_rail {
    bool active;               /* false: leave this rail alone, and answer SYMPTOM_NONE */
    struct rdma_endpoint peer; /* connect */
    int64_t pattern;           /* fill, check: the seed of the bytes */
    /* fill, check, run with `once`: how many, from the start; fill takes 0, or UNKNOWN for all */
    int64_t bytes;
};

/* Every request after `open`. */
struct rdma_step {
    int side;
    enum rdma_test test; /* run */
    int duration_ms;     /* run */
    int stall_ms;        /* connect, run: give a rail up after so long without progress */
    struct rdma_step_rail *rails;
    size_t rail_count;
    bool confirm; /* connect: wait until RDMA CM's connections have been accepted */
    bool count;   /* fill: read the port's counters too */
    bool once; /* run: read or write each rail's `bytes` once, or as far as the duration allows */
    bool until_steady; /* run: end before the duration, once every rail's figure is steady */
    /* run, check: side 0 writes the first half of the buffers, and side 1 the second */
    bool both_ways;
};

struct rdma_outcome {
    enum symptom symptom;
    char *detail; /* the symptom in words */
    char *events; /* with a symptom, and close: failures that the device has newly reported */
    struct rdma_endpoint endpoint; /* open */
    double port_gbps;              /* probe: the driver's figure for the port's speed, or NAN */
    double gbps;                   /* run */
    int64_t bytes;                 /* run: how much of the buffer, or of its half, was moved */
    int64_t moved_bytes;           /* run: all the payload, with that of the warm-up */
    double elapsed_ms; /* open: the registration; connect: all of it; run: the timed window */
    int stalled_ms;    /* run: the longest time in which no request completed */
    enum registration registration; /* open */
    char *gpu;                      /* open: the PCI address of the buffer's GPU */
    int round_trips;                /* latency: how many were timed */
    double median_us;               /* latency: of a whole round trip */
    double p99_us;
    /*
     * open: all, even for a rail that failed. close, and fill with `count`: a counter that is not
     * listed has the value that it had at `open`.
     */
    struct counters counters;
};

/* The reply to every RDMA request. */
struct rdma_outcomes {
    struct rdma_outcome *rails;
    size_t rail_count;
};

extern const char *const rdma_test_names[];
extern const char *const symptom_names[];
extern const char *const registration_names[];

extern const struct schema rdma_endpoint_schema, rdma_open_schema, rdma_step_rail_schema,
    rdma_step_schema, rdma_outcome_schema, rdma_outcomes_schema;
