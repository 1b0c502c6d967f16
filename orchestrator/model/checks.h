/* The one table of checks, and the tests that they are made of. */
#pragma once

#include <stdbool.h>

/* Between what a check's traffic goes. */
enum check_traffic {
    TRAFFIC_NONE,     /* it looks at each node by itself */
    TRAFFIC_VERBS,    /* the rails, through the agent's RDMA engine */
    TRAFFIC_ECHO,     /* every network that has addresses, with small packets */
    TRAFFIC_STREAM,   /* the networks off the rails, with TCP */
    TRAFFIC_RAIL_TOOL /* the rails' addresses, through another program that uses RDMA */
};

struct check_row {
    enum check_traffic traffic;
    bool by_default;
    const char *programs[2]; /* that a node needs for it */
    const char *package;     /* where those come from */
    const char *alias;       /* what findings may call it, besides its name and its programs */
};

/* In the order in which they run. */
// clang-format off
#define CHECKS(ROW)                                                                                \
    ROW(CHECK_LINKS,  "links",  TRAFFIC_NONE,      true)                                           \
    ROW(CHECK_TOOLS,  "tools",  TRAFFIC_NONE,      true)                                           \
    ROW(CHECK_RDMA,   "rdma",   TRAFFIC_VERBS,     true)                                           \
    ROW(CHECK_PING,   "ping",   TRAFFIC_ECHO,      true,  {"ping"}, "iputils",                     \
        "full-size packets")                                                                       \
    ROW(CHECK_IPERF3, "iperf3", TRAFFIC_STREAM,    true,  {"iperf3"}, "iperf3")                    \
    ROW(CHECK_TCP,    "tcp",    TRAFFIC_STREAM,    false, {"tcp"},                                 \
        "the agent that came with this railcheck")                                                 \
    ROW(CHECK_RDMACM, "rdmacm", TRAFFIC_RAIL_TOOL, false, {"rping", "ucmatose"},                   \
        "rdmacm-utils (librdmacm-utils)")                                                          \
    ROW(CHECK_UCX,    "ucx",    TRAFFIC_RAIL_TOOL, false, {"ucx_perftest"}, "ucx-utils (ucx)",     \
        "tag_bw")
// clang-format on

#define TABLE_ID(id, ...) id,
#define TABLE_NAME(id, name, ...) name,
#define TABLE_ROW(id, name, ...) {__VA_ARGS__},

enum check {
    CHECKS(TABLE_ID) CHECK_COUNT
};

/* What one measurement is of. */
enum test {
    TEST_READ_COLD,
    TEST_READ,
    TEST_WRITE,
    TEST_BOTH_WAYS,
    TEST_LATENCY,
    TEST_PING,
    TEST_PING_MTU,
    TEST_IPERF3,
    TEST_TCP,
    TEST_RPING,
    TEST_UCMATOSE,
    TEST_TAG_LAT,
    TEST_TAG_BW,
    TEST_COUNT
};

extern const char *const check_names[]; /* ends with NULL */
extern const struct check_row check_rows[];

/* Whether it sends traffic between the nodes of a pair. */
static inline bool check_needs_partner(enum check check)
{
    return check_rows[check].traffic != TRAFFIC_NONE;
}

/* A bit for each check with such traffic. */
unsigned checks_with(enum check_traffic traffic);

static inline unsigned checks_of_pairs(void)
{
    return ((1u << CHECK_COUNT) - 1) & ~checks_with(TRAFFIC_NONE);
}

/* The figure of a test by which campaigns are compared. */
enum test_figure {
    FIGURE_NONE,
    FIGURE_BANDWIDTH,
    FIGURE_LATENCY,
};

enum test_figure test_figure(enum test test);
const char *test_name(enum test test);
enum check test_check(enum test test);

/* A bit for each of its tests. */
unsigned check_tests(enum check check);
