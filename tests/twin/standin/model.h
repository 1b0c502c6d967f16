/*
 * The file that all processes of a twin share. model/shared.py writes its `fleet` and mirrors those
 * structs; the stand-ins keep the rest.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define SHARED_FOLDER "/run/twin"
#define NODE_FOLDER "/run/twin-node"

enum {
    PORTS_MAX = 4096,
    LIMITS_MAX = 16384,
    PORT_LIMITS_MAX = 4,
    TABLE_LENGTH = 16, /* of GIDs and of partition keys */
    ADDRESSES_MAX = 2,
    SLOTS = 65536,
    NONE = -1,
};

enum event {
    TX_BYTES,
    RX_BYTES,
    TX_PACKETS,
    RX_PACKETS,
    IPV4_EVENTS, /* the first four again, for each family */
    IPV6_EVENTS = IPV4_EVENTS + 4,
    TX_READS = IPV6_EVENTS + 4,
    RX_READS,
    TX_WRITES,
    RX_WRITES,
    ACK_TIMEOUTS,
    RETRIES_EXCEEDED,
    SEQUENCE_ERRORS,
    OUT_OF_SEQUENCE,
    RETRANSMITS,
    CABLE_ERRORS,
    LINK_DOWNS,
    ECN_MARKS,
    CNPS_SENT,
    CNPS_HANDLED,
    LOSS_CNPS,
    CNPS_HANDLED_OR_LOSS,
    EVENT_COUNT
};

enum cut {
    CUT_NONE,
    CUT_WARM, /* its neighbours still know its MAC address */
    CUT_COLD,
};

struct gid {
    uint8_t raw[16];
    int64_t roce_version; /* 0 on InfiniBand */
    int64_t prefix_bits;
    int64_t plane; /* of a port's two addresses; one plane never reaches the other */
};

/* An RDMA port, or with no `device` an interface that has none. */
struct port {
    char device[64];
    char uverbs[16];
    char firmware[32];
    int64_t node, number, ethernet, state, physical_state, lid, mtu_bytes, width, speed;
    int64_t port_speed; /* in 100 Mb/s, or NONE where the driver cannot say */
    int64_t vendor, part, max_rd_atomic, min_ack_timeout, ack_timeout_factor, latency_ns,
        refresh_ns;
    uint64_t node_guid, system_guid;
    int64_t fabric;  /* ports reach only those of their fabric, and NONE reaches nothing */
    int64_t segment; /* the Ethernet broadcast domain */
    int64_t routed, cut;
    int64_t cable;                   /* the port that counts its cable's errors, or NONE */
    int64_t limits[PORT_LIMITS_MAX]; /* filled up with NONE */
    int64_t memory_limit;
    /* The bytes between two of each, on average, or 0. */
    int64_t corrupt_every, damage_every, mark_every;
    double tcp_gbps;
    uint8_t addresses[ADDRESSES_MAX][16];
    int64_t pkeys[TABLE_LENGTH];
    struct gid gids[TABLE_LENGTH];
    /* What others add to its counters: an amount, and so much for each second of the clock. */
    double planted[EVENT_COUNT], planted_per_s[EVENT_COUNT];
};

struct fleet {
    int64_t size; /* of this struct, as a check on the mirror */
    volatile int64_t generation;
    int64_t real_time;
    int64_t region_bytes_max; /* or 0 */
    int64_t port_count;
    double limit_gbps[LIMITS_MAX]; /* of payload, in each direction */
    struct port ports[PORTS_MAX];
};

struct tally {
    _Atomic uint64_t live[EVENT_COUNT];
    uint64_t fetched[EVENT_COUNT]; /* what the driver last took from the card */
    _Atomic int64_t fetch_number;
    _Atomic int64_t skipped_ns; /* by the modelled clocks of its transfers */
};

/* What the other end needs of a queue pair. */
struct qp_slot {
    volatile int state;
    int pid, port, domain, access, pkey, gid_index, mtu_bytes;
    uint32_t peer_number, send_psn, receive_psn;
    int peer_lid;
    uint8_t peer_gid[16];
};

struct region_slot {
    volatile int pid; /* 0 once it is deregistered */
    int domain, access;
    uint64_t address, iova, length;
};

struct model {
    struct fleet fleet;
    _Atomic uint32_t qps_made, regions_made, handles_made;
    struct tally tallies[PORTS_MAX];
    struct qp_slot qps[SLOTS];
    struct region_slot regions[SLOTS];
};

/* Maps the file once. Aborts outside a twin. */
struct model *model_get(void);

/* The number of the node that this process runs on. */
int model_node(void);

static inline const struct port *model_port(int64_t index)
{
    return &model_get()->fleet.ports[index];
}
