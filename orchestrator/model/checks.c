#include "model/checks.h"

#include <stddef.h>

const char *const check_names[] = {CHECKS(TABLE_NAME) NULL};
const struct check_row check_rows[] = {CHECKS(TABLE_ROW)};

/* read-cold counts the time to connect, and ping's few packets are too few to compare. */
static const struct {
    const char *name;
    enum check check;
    enum test_figure figure;
} tests[TEST_COUNT] = {
    [TEST_READ_COLD] = {"read-cold", CHECK_RDMA},
    [TEST_READ] = {"read", CHECK_RDMA, FIGURE_BANDWIDTH},
    [TEST_WRITE] = {"write", CHECK_RDMA, FIGURE_BANDWIDTH},
    [TEST_LATENCY] = {"latency", CHECK_RDMA, FIGURE_LATENCY},
    [TEST_BOTH_WAYS] = {"both-ways", CHECK_RDMA},
    [TEST_PING] = {"echo", CHECK_PING},
    [TEST_PING_MTU] = {"full-mtu", CHECK_PING},
    [TEST_IPERF3] = {"stream", CHECK_IPERF3, FIGURE_BANDWIDTH},
    [TEST_TCP] = {"stream", CHECK_TCP, FIGURE_BANDWIDTH},
    [TEST_RPING] = {"rping", CHECK_RDMACM},
    [TEST_UCMATOSE] = {"ucmatose", CHECK_RDMACM},
    [TEST_TAG_LAT] = {"tag_lat", CHECK_UCX, FIGURE_LATENCY},
    [TEST_TAG_BW] = {"tag_bw", CHECK_UCX, FIGURE_BANDWIDTH},
};

enum test_figure test_figure(enum test test)
{
    return tests[test].figure;
}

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

unsigned checks_with(enum check_traffic traffic)
{
    unsigned set = 0;

    for (enum check check = 0; check < CHECK_COUNT; check++)
        set |= (unsigned)(check_rows[check].traffic == traffic) << check;
    return set;
}
