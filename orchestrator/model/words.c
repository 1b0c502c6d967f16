#include "model/words.h"

#include <stddef.h>

const char *const campaign_status_names[] = {"incomplete", "pass", "fail", NULL};
const char *const node_status_names[] = {"untested", "good", "unreachable", "suspect", "bad", NULL};
const char *const hca_status_names[] = {"untested", "unused", "excluded", "good",
                                        "suspect",  "bad",    NULL};
const char *const pair_status_names[] = {"unfinished", "pass", "degraded", "fail", "skipped", NULL};
const char *const measurement_status_names[] = {"skipped", "pass", "fail", NULL};
const char *const severity_names[] = {"warning", "fault", NULL};
const char *const finding_kind_names[] = {
    "no-traffic",  "slow",    "corrupt", "port-down", "missing",   "mismatch", "errors",
    "not-ready",   "tool",    "routing", "path",      "ambiguous", "fabric",   "flaky",
    "unreachable", "blocked", "drift",   "provision", "busy",      NULL};
const char *const cause_names[] = {"",       "pcie",           "cable",     "bond",
                                   "driver", "subnet-manager", "gid-index", "naming",
                                   "mtu",    "firewall",       "gpudirect", NULL};
const char *const check_names[] = {"links", "tools",  "rdma", "ping", "iperf3",
                                   "tcp",   "rdmacm", "ucx",  NULL};

static const struct {
    const char *name;
    enum check check;
} tests[TEST_COUNT] = {
    [TEST_READ_COLD] = {"read-cold", CHECK_RDMA}, [TEST_READ] = {"read", CHECK_RDMA},
    [TEST_WRITE] = {"write", CHECK_RDMA},         [TEST_LATENCY] = {"latency", CHECK_RDMA},
    [TEST_PING] = {"echo", CHECK_PING},           [TEST_PING_MTU] = {"full-mtu", CHECK_PING},
    [TEST_IPERF3] = {"stream", CHECK_IPERF3},     [TEST_TCP] = {"stream", CHECK_TCP},
    [TEST_RPING] = {"rping", CHECK_RDMACM},       [TEST_UCMATOSE] = {"ucmatose", CHECK_RDMACM},
    [TEST_TAG_LAT] = {"tag_lat", CHECK_UCX},      [TEST_TAG_BW] = {"tag_bw", CHECK_UCX},
};

const char *test_name(enum test test)
{
    return tests[test].name;
}

enum check test_check(enum test test)
{
    return tests[test].check;
}

unsigned check_tests(enum check check)
{
    unsigned set = 0;

    for (enum test test = 0; test < TEST_COUNT; test++)
        set |= (unsigned)(test_check(test) == check) << test;
    return set;
}
