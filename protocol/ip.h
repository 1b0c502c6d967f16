/*
 * The checks that reach the peer by its IP address. Each test goes in three requests, all with the
 * same lanes in the same order:
 *
 *   ip-serve  to the node that the data goes to; answered once it listens
 *   ip-drive  to the other, with the ports that the first gave; answered with what it measured
 *   ip-stop   to the first again; answered with what it saw, once nothing is left of the test
 */
#pragma once

#include "common/schema.h"

enum {
    IP_LANES_MAX = 64,
    IP_LISTENERS_MAX = 20, /* of one lane */
    IP_DURATION_MAX_MS = 24 * 3600 * 1000,
    IP_LANE_SETUP_MS = 25000,  /* the longest that ip-serve or ip-stop takes for each lane */
    IP_DRIVE_EXTRA_MS = 70000, /* the longest that ip-drive takes beyond `duration_ms` */
    IP_GPU_START_MS = 60000    /* more for ip-serve and ip-drive on a GPU */
};

enum ip_test {
    IP_PING,
    IP_PING_MTU,
    IP_IPERF3,
    IP_TCP,
    IP_RPING,
    IP_UCMATOSE,
    IP_TAG_LAT,
    IP_TAG_BW,
    IP_TEST_COUNT
};

struct ip_listener {
    int port;
};

/* A lane as the node that is asked sees it. */
struct ip_lane {
    bool active;
    char *netdev;
    char *address; /* without a prefix length, as is the next */
    char *peer;
    char *peer_primary; /* where `peer` is a secondary VNIC's, which only bound sockets reach */
    int mtu_bytes;      /* the smaller of the two interfaces' */
    double link_gbps;   /* likewise */
    char *hca;          /* these three for a lane on a rail */
    int hca_port;
    int gid_index;
    struct ip_listener *listeners; /* these for ip-drive, as the peer's ip-serve gave them */
    size_t listener_count;
    int login_port;
    bool on_gpu;  /* these for IP_TCP: where this end's buffers are */
    char *gpu;    /* its PCI address */
    int gpu_turn; /* or else which of the driver's GPUs, wrapping round */
};

struct ip_step {
    enum ip_test test;
    int duration_ms;
    int tos;
    int sl;
    int pkey;
    struct ip_lane *lanes;
    size_t lane_count;
    bool until_steady; /* IP_IPERF3, IP_TCP: end before the duration, once the figure is steady */
};

enum ip_symptom {
    IP_FINE,
    /* Of this node alone. */
    IP_UNSUPPORTED,
    IP_SETUP,
    IP_TOOL,
    IP_LIMITED, /* a resource limit of the login stopped it, which the detail names */
    IP_MISROUTED,
    /* Between the two. */
    IP_UNREACHABLE, /* the peer's address answers nothing */
    IP_CLOSED,      /* it answers, but not to this test */
    IP_BUSY,        /* a stranger is using the peer's server */
    IP_FAILED,
    IP_CORRUPT,
};

enum ip_figure_name {
    IP_SENT_PACKETS,
    IP_LOSS_PERCENT,
    IP_SIZE_BYTES,
    IP_MAX_LATENCY_US,
    IP_MEAN_LATENCY_US,
    IP_STREAMS,
    IP_PROCESSES,
    IP_THREADS,
    IP_RECEIVED_BYTES,
    IP_RETRANSMITS,
    IP_PATH_MTU_BYTES,
    IP_SENDER_CPU_PERCENT, /* of one core, used by the test itself */
    IP_RECEIVER_CPU_PERCENT,
    IP_SENDER_CORE_PERCENT, /* the load of the busiest core, or of the test's busiest thread */
    IP_RECEIVER_CORE_PERCENT,
    IP_CONNECTIONS,
    IP_MESSAGES,
    IP_MESSAGES_PER_S,
    IP_ELAPSED_MS,
};

struct ip_figure {
    enum ip_figure_name name;
    double value;
};

struct ip_result {
    enum ip_symptom symptom;
    char *detail;
    double gbps;
    double latency_us;
    struct ip_figure *figures;
    size_t figure_count;
    char *detour; /* the interface by which routing sends the lane's packets, if not its own */
    struct ip_listener *listeners; /* ip-serve */
    size_t listener_count;
    int login_port; /* ip-serve: that of the sshd which started the agent */
    bool listening; /* ip-stop: it still waited for its peer */
    char *gpu;      /* ip-serve, ip-drive: the PCI address of the buffers' GPU */
};

struct ip_results {
    struct ip_result *lanes;
    size_t lane_count;
};

/* Those that the node has, of the programs that the tests run; "tcp" is the agent itself. */
struct ip_programs {
    struct strings names;
};

/* Sets the symptom and replaces the detail. */
void ip_result_fail(struct ip_result *result, enum ip_symptom symptom, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Whether it is a failure of the reporting node alone. */
bool ip_symptom_is_local(enum ip_symptom symptom);

/* Ignores NAN. Of two values under one name, the larger stays. */
void ip_result_note(struct ip_result *result, enum ip_figure_name name, double value);

/* NAN if there is none. */
double ip_result_figure(const struct ip_result *result, enum ip_figure_name name);

extern const char *const ip_test_names[];
extern const char *const ip_figure_names[];

extern const struct schema ip_lane_schema, ip_step_schema, ip_result_schema, ip_results_schema,
    ip_programs_schema;
