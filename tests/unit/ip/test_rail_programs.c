/* The clients of the checks that need a rail, with scripts in their place. */
#include <stdlib.h>

#include "agent/ip/ip.h"
#include "tests/unit/os/stand_in.h"

#define TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

static struct ip_listener listener = {1};
static struct ip_lane lane;
static struct ip_step step;
static struct ip_results driven;

static int set_up(void **state)
{
    lane = (struct ip_lane){true,
                            "lo",
                            "127.0.0.1",
                            "127.0.0.2",
                            .hca = "mlx5_3",
                            .hca_port = 2,
                            .gid_index = 5,
                            .listeners = &listener,
                            .listener_count = 1};
    step = (struct ip_step){IP_TAG_LAT, 200, .tos = 41, .sl = 3, .pkey = 0x8012, &lane, 1};
    return stand_in_setup(state);
}

static int tear_down(void **state)
{
    schema_free(&ip_results_schema, &driven);
    return stand_in_teardown(state);
}

static void drive(enum ip_test test, enum ip_symptom symptom, const char *detail)
{
    struct error err;

    step.test = test;
    schema_free(&ip_results_schema, &driven);
    assert_int_equal(ip_drive(&step, &driven, &err), 0);
    assert_int_equal(driven.lanes[0].symptom, symptom);
    if (detail)
        assert_contains(driven.lanes[0].detail, detail);
}

static void assert_called_with(const char *words)
{
    char *calls = stand_in_file("calls");

    assert_contains(calls, words);
    free(calls);
}

/* With any other transport or device, a dead rail would pass. */
static void ucx_is_held_to_the_rail_and_stopped_once_it_has_reported(void **state)
{
    (void)state;
    stand_in("ucx_perftest", "echo $UCX_TLS $UCX_NET_DEVICES $UCX_IB_GID_INDEX "
                             "$UCX_IB_TRAFFIC_CLASS $UCX_IB_SL $UCX_IB_PKEY >$here/calls\n"
                             "echo 16,2.5,3,3,1.2,1.2,19,19; exec sleep 600");
    drive(IP_TAG_LAT, IP_FINE, NULL);
    assert_true(driven.lanes[0].latency_us == 2.5);
    assert_called_with("rc mlx5_3:2 5 41 3 0x12\n");
}

static void a_client_that_is_absent_or_silent_blames_the_tool_and_not_the_rail(void **state)
{
    static const enum ip_test tests[] = {IP_RPING, IP_UCMATOSE, IP_TAG_BW};
    static const char *const programs[] = {"rping", "ucmatose", "ucx_perftest"};

    (void)state;
    drive(IP_RPING, IP_TOOL, "rping is not installed");
    for (size_t i = 0; i < COUNT_OF(tests); i++) {
        stand_in_prints(programs[i], "");
        drive(tests[i], IP_TOOL, "gave no result");
    }
    assert_called_with("-I 127.0.0.1 -a 127.0.0.2\n");
    assert_called_with("ucmatose -b 127.0.0.1 -p 1 ");
    assert_called_with("-t 41 -s 127.0.0.2\n");
}

static void iperf3_is_bound_to_the_interface_only_if_it_binds_its_streams(void **state)
{
    static const struct {
        const char *version, *features;
        bool bound;
    } cases[] = {
        {"3.9", "authentication", false},
        {"3.10", "authentication, bind to device", false},
        {"3.10.1", "authentication, bind to device", false},
        {"3.11", "authentication, bind to device", true},
        {"3.20", "authentication", false},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *calls;

        stand_in("iperf3",
                 "[ $1 = --version ] || { echo \"$*\" >$here/calls; exit; }\n"
                 "printf 'iperf %s (cJSON 1.7.13)\\nLinux\\nOptional features available: %s\\n'",
                 cases[i].version, cases[i].features);
        drive(IP_IPERF3, IP_TOOL, "gave no result");
        calls = stand_in_file("calls");
        assert_int_equal(strstr(calls, "--bind-dev lo") != NULL, cases[i].bound);
        free(calls);
    }
}

static void refuse(const char *why)
{
    struct error err;

    assert_int_equal(ip_drive(&step, &driven, &err), -1);
    assert_contains(err.text, why);
}

/* Each fault is added to the last, and is checked before it. */
static void a_step_that_makes_no_sense_starts_nothing(void **state)
{
    (void)state;
    lane.listener_count = 0;
    refuse("lane 0 names no port of the peer");
    lane.hca = NULL;
    refuse("lane 0 is on no rail");
    lane.peer = "::1";
    refuse("of different families");
    step.duration_ms = UNKNOWN;
    refuse("duration_ms");
    step.lane_count = IP_LANES_MAX + 1;
    refuse("more than 64 lanes");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(ucx_is_held_to_the_rail_and_stopped_once_it_has_reported),
        TEST(a_client_that_is_absent_or_silent_blames_the_tool_and_not_the_rail),
        TEST(iperf3_is_bound_to_the_interface_only_if_it_binds_its_streams),
        TEST(a_step_that_makes_no_sense_starts_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
