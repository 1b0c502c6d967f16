/* Whom a sample names, and which limit it points to. The data goes from end 0 to end 1. */
#include <math.h>
#include <stdlib.h>

#include "runner/ip_sample.h"
#include "tests/unit/unit.h"

#define SAMPLE_TEST(test) cmocka_unit_test_setup_teardown(test, reset, reset)

static struct netdev_facts netdevs[2];
static struct ip_result served, driven, stopped, driven_back;
static struct sample sample;

static void forget_sample(void)
{
    json_decref(sample.figures);
    free(sample.detail);
    sample = (struct sample){.gbps = NAN, .latency_us = NAN};
}

static int reset(void **state)
{
    (void)state;
    netdevs[0] = netdevs[1] = (struct netdev_facts){.name = "eth2", .mtu = 9000, .gbps = 50};
    schema_free(&ip_result_schema, &served);
    schema_free(&ip_result_schema, &driven);
    schema_free(&ip_result_schema, &stopped);
    schema_free(&ip_result_schema, &driven_back);
    forget_sample();
    return 0;
}

static void assert_sample(enum test test, enum outcome outcome, int side, const char *detail)
{
    const struct job_lane lane = {{{.netdev = &netdevs[0]}, {.netdev = &netdevs[1]}}};

    forget_sample();
    sample.test = test;
    ip_sample_fill(&(struct ip_replies){&lane, &served, &driven, &stopped, &driven_back}, &sample);
    assert_int_equal(sample.outcome, outcome);
    assert_int_equal(sample.side, side);
    assert_contains(sample.detail, detail);
    assert_true((outcome == OUTCOME_MEASURED) == !isnan(sample.gbps));
}

static void assert_limit(const char *limit)
{
    stopped.gbps = 30;
    ip_result_note(&stopped, IP_RECEIVED_BYTES, 9e9);
    assert_sample(TEST_TCP, OUTCOME_MEASURED, 0, limit);
}

static void a_few_retransmits_and_a_warm_core_point_to_nothing(void **state)
{
    (void)state;
    ip_result_note(&driven, IP_RETRANSMITS, 5000);
    ip_result_note(&driven, IP_SENDER_CORE_PERCENT, 70);
    assert_limit("points to none");
    assert_int_equal(json_integer_value(json_object_get(sample.figures, "retransmits")), 5000);
    assert_int_equal(json_integer_value(json_object_get(sample.figures, "received_bytes")),
                     9000000000);
}

static void each_limit_with_evidence_is_named(void **state)
{
    (void)state;
    ip_result_note(&driven, IP_RECEIVER_CORE_PERCENT, 99);
    ip_result_note(&stopped, IP_RECEIVER_CORE_PERCENT, 50);
    assert_limit("points to one busy core on the receiver (99%)");
    ip_result_note(&driven, IP_RETRANSMITS, 250000);
    assert_limit(" and loss (20.0% of");
    ip_result_note(&driven, IP_PATH_MTU_BYTES, 1400);
    assert_limit(" and the MTU (the path carries 1400 bytes, where an interface has 9000)");
}

static void an_mtu_of_1500_is_a_limit_only_on_a_fast_link_or_beside_a_larger_one(void **state)
{
    (void)state;
    netdevs[0].mtu = 1500;
    assert_limit("the path carries 1500 bytes, where an interface has 9000");
    netdevs[1].mtu = 1500;
    assert_limit("1500 bytes on a link of 50 Gb/s");
    netdevs[1].gbps = 10;
    assert_limit("points to none");
}

static void a_closed_port_is_a_firewall_only_if_the_server_listened(void **state)
{
    (void)state;
    APPEND(served.listeners, served.listener_count)->port = 40001;
    ip_result_fail(&driven, IP_CLOSED, "Connection refused");
    assert_sample(TEST_IPERF3, OUTCOME_TOOL, 1, "ended before the peer came");
    stopped.listening = true;
    assert_sample(TEST_IPERF3, OUTCOME_BLOCKED, 1, "TCP port 40001");
    ip_result_fail(&driven, IP_UNREACHABLE, "no answer");
    assert_sample(TEST_IPERF3, OUTCOME_NO_TRAFFIC, 0, "no answer");
}

static void a_broken_server_is_not_blamed_on_its_client(void **state)
{
    (void)state;
    ip_result_fail(&driven, IP_TOOL, "exited with status 255");
    assert_sample(TEST_TAG_BW, OUTCOME_TOOL, 0, "255");
    ip_result_fail(&stopped, IP_SETUP, "ibv_reg_mr");
    assert_sample(TEST_TAG_BW, OUTCOME_NOT_READY, 1, "ibv_reg_mr");
    ip_result_fail(&served, IP_TOOL, "never listened");
    assert_sample(TEST_TAG_BW, OUTCOME_TOOL, 1, "never listened");
}

static void silence_blames_nobody_where_something_else_explains_it(void **state)
{
    (void)state;
    ip_result_fail(&driven, IP_UNREACHABLE, "no reply");
    assert_sample(TEST_PING, OUTCOME_NO_TRAFFIC, 0, "no reply");
    driven_back.latency_us = 20;
    assert_sample(TEST_PING, OUTCOME_BLOCKED, 1, "the other way");
    served.detour = xstrdup("eth1");
    assert_sample(TEST_PING, OUTCOME_NOT_TESTABLE, 1, "from eth2 are routed through eth1");
}

static void no_figure_is_no_pass(void **state)
{
    (void)state;
    assert_sample(TEST_PING, OUTCOME_TOOL, 0, "no figure");
    assert_sample(TEST_RPING, OUTCOME_TOOL, 0, "no figure");
    ip_result_fail(&stopped, IP_FAILED, "no byte arrived");
    assert_sample(TEST_TCP, OUTCOME_NO_TRAFFIC, 0, "no byte arrived");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(a_few_retransmits_and_a_warm_core_point_to_nothing),
        SAMPLE_TEST(each_limit_with_evidence_is_named),
        SAMPLE_TEST(an_mtu_of_1500_is_a_limit_only_on_a_fast_link_or_beside_a_larger_one),
        SAMPLE_TEST(a_closed_port_is_a_firewall_only_if_the_server_listened),
        SAMPLE_TEST(a_broken_server_is_not_blamed_on_its_client),
        SAMPLE_TEST(silence_blames_nobody_where_something_else_explains_it),
        SAMPLE_TEST(no_figure_is_no_pass),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
