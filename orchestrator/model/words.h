/* The words that users script against. Each table of names is in enum order and ends with NULL. */
#pragma once

#include <stdbool.h>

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

enum finding_kind {
    FINDING_NO_TRAFFIC,
    FINDING_SLOW,
    FINDING_CORRUPT,
    FINDING_PORT_DOWN,
    FINDING_MISSING,
    FINDING_MISMATCH,
    FINDING_ERRORS,
    FINDING_NOT_READY,
    FINDING_TOOL,
    FINDING_ROUTING,
    FINDING_PATH,
    FINDING_AMBIGUOUS,
    FINDING_FABRIC,
    FINDING_FLAKY,
    FINDING_UNREACHABLE,
    FINDING_BLOCKED,
    FINDING_DRIFT,
    FINDING_PROVISION,
    FINDING_BUSY,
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
};

/* In the order in which they run. */
enum check {
    CHECK_LINKS,
    CHECK_TOOLS,
    CHECK_RDMA,
    CHECK_PING,
    CHECK_IPERF3,
    CHECK_TCP,
    CHECK_RDMACM,
    CHECK_UCX,
    CHECK_COUNT
};

/* What one measurement is of. */
enum test {
    TEST_READ_COLD,
    TEST_READ,
    TEST_WRITE,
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

extern const char *const campaign_status_names[];
extern const char *const node_status_names[];
extern const char *const hca_status_names[];
extern const char *const pair_status_names[];
extern const char *const measurement_status_names[];
extern const char *const severity_names[];
extern const char *const finding_kind_names[];
extern const char *const cause_names[]; /* "" for CAUSE_UNKNOWN */
extern const char *const check_names[];

const char *test_name(enum test test);
enum check test_check(enum test test);

/* A bit for each of its tests. */
unsigned check_tests(enum check check);
