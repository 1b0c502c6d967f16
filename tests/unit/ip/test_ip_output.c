/* What the agent makes of the output of the programs that the IP checks run. */
#include <math.h>
#include <stdlib.h>

#include "agent/ip/iperf3.h"
#include "agent/ip/ping.h"
#include "agent/ip/rdmacm.h"
#include "agent/ip/ucx.h"
#include "agent/os/procfs.h"
#include "tests/unit/unit.h"

#define PING_HEAD "PING 198.18.0.2 (198.18.0.2) from 198.18.0.1 eth1: 56(84) bytes of data.\n"
#define PING_NONE                                                                                  \
    "\n--- 198.18.0.2 ping statistics ---\n10 packets transmitted, 0 received, 100% packet loss\n"
#define IPERF3_END                                                                                 \
    "\"intervals\": [{\"streams\": [{\"pmtu\": 9000}]}], \"end\": {"                               \
    "\"sum_sent\": {\"bits_per_second\": 3e10, \"retransmits\": 7},"                               \
    "\"sum_received\": {\"bytes\": 1125000000, \"bits_per_second\": 9e8},"                         \
    "\"cpu_utilization_percent\": {\"host_total\": 97.5, \"remote_total\": 40}}"
#define IPERF3_OF(version) "{\"start\": {\"version\": \"iperf " version "\"}," IPERF3_END "}"
#define UCX_HEAD                                                                                   \
    "iterations,50.0_percentile_lat,avg_lat,overall_lat,avg_bw,overall_bw,avg_mr,overall_mr\n"

typedef void read_fn(const struct process_result *ended, struct ip_result *out);

struct example {
    enum ip_symptom symptom;
    const char *detail;
    int status;
    const char *out, *err;
    enum process_ending ending;
};

static struct ip_result result;

static int forget(void **state)
{
    (void)state;
    schema_free(&ip_result_schema, &result);
    return 0;
}

static void read_example(read_fn *reader, struct example example)
{
    struct process_result ended = {example.ending, example.status, xstrdup(example.out),
                                   xstrdup(example.err ? example.err : "")};

    forget(NULL);
    reader(&ended, &result);
    process_result_free(&ended);
    if (result.symptom != example.symptom)
        fail_msg("symptom %d, not %d, for: %s", result.symptom, example.symptom, example.out);
}

static void assert_failures(read_fn *reader, const struct example *examples, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        read_example(reader, examples[i]);
        assert_contains(result.detail, examples[i].detail);
        assert_true(isnan(result.gbps) && isnan(result.latency_us));
    }
}

static void assert_near(double got, double wanted)
{
    if (!(fabs(got - wanted) <= wanted * 1e-6))
        fail_msg("%g is not %g", got, wanted);
}

static void partial_loss_is_a_figure_of_either_ping(void **state)
{
    (void)state;
    read_example(ping_read,
                 (struct example){
                     .status = 1,
                     .out = PING_HEAD
                     "\n10 packets transmitted, 2 received, +1 errors, 80% packet loss, time 9ms\n"
                     "rtt min/avg/max/mdev = 0.011/0.025/1.5/0.1 ms\n"});
    assert_near(result.latency_us, 25);
    assert_near(ip_result_figure(&result, IP_MAX_LATENCY_US), 1500);
    assert_near(ip_result_figure(&result, IP_LOSS_PERCENT), 80);
    read_example(ping_read,
                 (struct example){.out =
                                      "4 packets transmitted, 3 packets received, 25% packet loss\n"
                                      "round-trip min/avg/max = 0.1/0.2/0.3 ms\n"});
    assert_near(result.latency_us, 200);
    assert_near(ip_result_figure(&result, IP_LOSS_PERCENT), 25);
}

static void a_failed_ping_says_whose_doing_it_was(void **state)
{
    const struct example examples[] = {
        {IP_UNREACHABLE, "no reply to 10 pings", 1, PING_HEAD PING_NONE},
        {IP_UNREACHABLE, "Host Unreachable", 1,
         PING_HEAD "From 198.18.0.1 icmp_seq=1 Destination Host Unreachable\n" PING_NONE},
        {IP_UNREACHABLE, "mtu=1500", 1, PING_HEAD PING_NONE,
         "ping: local error: message too long, mtu=1500\n"},
        {IP_CLOSED, "Prohibited", 1,
         PING_HEAD "From 198.18.0.2 icmp_seq=1 Destination Host Prohibited\n" PING_NONE},
        {IP_UNSUPPORTED, "not permitted", 2, "", "ping: socket: Operation not permitted\n"},
        {IP_UNSUPPORTED, "are you root", 1, "", "ping: permission denied (are you root?)\n"},
        {IP_SETUP, "Cannot assign", 2, "", "ping: bind: Cannot assign requested address\n"},
        {IP_TOOL, "gave no result", 0, "alive\n"},
        {IP_TOOL, "gave no result", 0, "3 packets transmitted, 3 received\nrtt min/avg/max = 1/"},
        {IP_TOOL, "in time", 0, "", .ending = PROCESS_TIMED_OUT},
    };

    (void)state;
    assert_failures(ping_read, examples, COUNT_OF(examples));
}

/* As if two clients had printed the same. */
static void read_iperf3(const struct process_result *ended, struct ip_result *out)
{
    struct iperf3_figures figures[2];

    if (iperf3_read(ended, &figures[0], out) && iperf3_read(ended, &figures[1], out))
        iperf3_add_up(figures, 2, out);
}

static void iperf3_gives_the_sum_of_the_receivers_in_gbps(void **state)
{
    (void)state;
    read_example(read_iperf3,
                 (struct example){.out = "warning: {odd} settings\n" IPERF3_OF("3.9") "\nbye\n"});
    assert_near(result.gbps, 1.8);
    assert_near(ip_result_figure(&result, IP_RETRANSMITS), 14);
    assert_near(ip_result_figure(&result, IP_PATH_MTU_BYTES), 9000);
    assert_near(ip_result_figure(&result, IP_SENDER_CPU_PERCENT), 195);
    assert_near(ip_result_figure(&result, IP_SENDER_CORE_PERCENT), 97.5);
}

static void iperf3_clients_that_sent_one_after_the_other_are_not_added(void **state)
{
    struct iperf3_figures each[] = {
        {.gbps = 20, .received_bytes = 5e9, .seconds = 2, .idle_seconds = 0.1},
        {.gbps = 20, .received_bytes = 5e9, .seconds = 2, .idle_seconds = 2.1}};
    struct ip_result sum;

    (void)state;
    schema_init(&ip_result_schema, &sum);
    iperf3_add_up(each, 2, &sum);
    assert_near(sum.gbps, 20);
    each[1] = (struct iperf3_figures){.seconds = 2, .idle_seconds = 0.1}; /* It was starved. */
    iperf3_add_up(each, 2, &sum);
    assert_int_equal(sum.symptom, IP_FINE);
    assert_near(sum.gbps, 20);
    schema_free(&ip_result_schema, &sum);
}

static void the_load_of_a_threaded_iperf3_is_not_that_of_one_core(void **state)
{
    (void)state;
    read_example(read_iperf3, (struct example){.out = IPERF3_OF("3.16")});
    assert_true(isnan(ip_result_figure(&result, IP_SENDER_CORE_PERCENT)));
}

static void an_error_of_iperf3_wins_over_its_status_and_figures(void **state)
{
    const struct example examples[] = {
        {IP_UNREACHABLE, "unable to connect to server: No route to host", 0,
         "{\"end\": {}, \"error\": \"unable to connect to server: No route to host\"}"},
        {IP_FAILED, "control socket", 0,
         "{" IPERF3_END ", \"error\": \"control socket has closed unexpectedly\"}"},
        {IP_BUSY, "busy", 1, "{\"error\": \"the server is busy running a test. try again later\"}"},
        {IP_TOOL, "new stream", 1,
         "{\"error\": \"unable to create a new stream: Read-only file system\"}"},
        {IP_FAILED, "in time", 0, "{" IPERF3_END ", \"error\": \"interrupt\"}",
         .ending = PROCESS_TIMED_OUT},
        {IP_FAILED, "no byte", 0,
         "{\"end\": {\"sum_received\": {\"bytes\": 0, \"bits_per_second\": 0}}}"},
        {IP_TOOL, "gave no result", 0, "{\"end\": {}}"},
        {IP_TOOL, "gave no result", 0, "[SUM] 0.00-10.00 sec 46.1 Gbits/sec\n"},
        {IP_TOOL, "signal 11", 11, IPERF3_OF("3.12"), .ending = PROCESS_SIGNALLED},
    };

    (void)state;
    assert_failures(read_iperf3, examples, COUNT_OF(examples));
}

static void rping_must_show_every_ping(void **state)
{
    const struct example examples[] = {
        {IP_FAILED, "wait for", 0, "ping data: rdma-ping-0: AB\n",
         "client DISCONNECT EVENT...\nwait for RDMA_WRITE_ADV state 10\n"},
        {IP_CORRUPT, "mismatch", 255, "", "data mismatch!\nrping client failed: -1\n"},
        {IP_FAILED, "ADDR_ERROR", 255, "", "cma event RDMA_CM_EVENT_ADDR_ERROR, error -110\n"},
        {IP_SETUP, "event channel", 19, "",
         "failed to create RDMA CM event channel: Permission denied\n"},
        {IP_FAILED, "in time", 0, "", .ending = PROCESS_TIMED_OUT},
        {IP_TOOL, "gave no result", 0, ""},
    };
    struct buffer all = {0};

    (void)state;
    assert_failures(rping_read, examples, COUNT_OF(examples));
    for (int i = 0; i < RPING_COUNT; i++)
        buffer_printf(&all, "ping data: rdma-ping-%d: ABC\n", i);
    read_example(rping_read,
                 (struct example){.out = buffer_text(&all), .err = "client DISCONNECT EVENT...\n"});
    assert_near(ip_result_figure(&result, IP_MESSAGES), RPING_COUNT);
    buffer_free(&all);
}

static void ucmatose_must_complete_its_transfers(void **state)
{
    const struct example examples[] = {
        {IP_FAILED, "UNREACHABLE", 146,
         "cmatose: event: RDMA_CM_EVENT_UNREACHABLE, error: -110\ntest complete\n"},
        {IP_TOOL, "gave no result", 0, "test complete\nreturn status 0\n"},
    };

    (void)state;
    assert_failures(ucmatose_read, examples, COUNT_OF(examples));
    read_example(ucmatose_read,
                 (struct example){.out = "data transfers complete\ntest complete\n"});
}

static void read_tag_bw(const struct process_result *ended, struct ip_result *out)
{
    ucx_read(&(struct ip_step){IP_TAG_BW, 2000}, ended, out);
}

static void read_tag_lat(const struct process_result *ended, struct ip_result *out)
{
    ucx_read(&(struct ip_step){IP_TAG_LAT, 2000}, ended, out);
}

static void ucx_is_read_from_its_steady_reports(void **state)
{
    (void)state;
    read_example(read_tag_bw,
                 (struct example){.ending = PROCESS_STOPPED,
                                  .out = UCX_HEAD
                                  "[thread 0] 900,1.0,1.0,1.0,9000.00,9000.00,900,900\n"
                                  "[thread 0]1000,1.0,1.0,1.0,1000.00,5000.00,100,500\n"
                                  "1300,1.0,1.0,1.0,3000.00,4333.00,300,433\n"
                                  "1400,1.0,1.0,1.0,7000.00,4333.00,300,4"});
    assert_near(result.gbps, 16.777216);
    assert_near(ip_result_figure(&result, IP_MESSAGES_PER_S), 200);
    read_example(read_tag_lat,
                 (struct example){.ending = PROCESS_STOPPED,
                                  .out = UCX_HEAD "250000,1.750,2.0,2.0,3.8,3.8,500000,500000\n"});
    assert_near(result.latency_us, 1.75);
}

static void ucx_that_stops_reporting_has_no_figure(void **state)
{
    const struct example examples[] = {
        {IP_FAILED, "in time", 0, UCX_HEAD "9,1,1,1,1,1,9,9\n18,1,1,1,1,1,9,9\n",
         .ending = PROCESS_TIMED_OUT},
        {IP_FAILED, "signal 6", 6, UCX_HEAD, "Transport retry count exceeded on mlx5_0:1/RoCE\n",
         PROCESS_SIGNALLED},
        {IP_FAILED, "signal 6", 6, UCX_HEAD,
         "Local protection error on mlx5_0:1/IB (synd 0x4 vend 0x33 hw_synd 0/157)\n",
         PROCESS_SIGNALLED},
        {IP_FAILED, "signal 6", 6, UCX_HEAD,
         "Remote access error on mlx5_0:1/RoCE (synd 0x13 vend 0x88 hw_synd 0/0)\n",
         PROCESS_SIGNALLED},
        {IP_FAILED, "signal 6", 6, UCX_HEAD,
         "Remote operation error on mlx5_0:1/IB (synd 0x14 vend 0x89 hw_synd 0/0)\n",
         PROCESS_SIGNALLED},
        {IP_FAILED, "signal 6", 6, UCX_HEAD,
         "Remote OP on mlx5_0:1/IB (synd 0x14 vend 0x89 hw_synd 0/0)\n", PROCESS_SIGNALLED},
        {IP_FAILED, "signal 6", 6, UCX_HEAD,
         "send completion with error: remote access error [qpn 0x11 wrid 0x1 vendor_err 0x0]\n",
         PROCESS_SIGNALLED},
        {IP_TOOL, "no usable", 255,
         "UCX  ERROR no usable transports/devices (asked rc on network:mlx5_9:1 )\n"},
        {IP_UNREACHABLE, "No route", 255,
         "UCX  ERROR client failed. connect() failed: No route to host\n"},
        {IP_TOOL, "gave no result", 0, "[thread \n1,2\nnan,1,1,1,1,1,1,1\n"},
    };

    (void)state;
    assert_failures(read_tag_bw, examples, COUNT_OF(examples));
}

static void one_busy_core_shows_among_idle_ones(void **state)
{
    const char *before =
        "cpu  0 0 0 0 0 0 0 0\ncpu0 10 0 10 500 0 0 0 0 9 9\ncpu1 0 0 0 100 0 0 0 0 0 0\nintr 5\n";
    const char *after = "cpu  0 0 0 0 0 0 0 0\ncpu0 11 0 11 558 40 0 0 0 99 9\ncpu1 5 0 20 105 0 0 "
                        "70 0 0 0\nintr 9\n";

    (void)state;
    assert_near(core_times_busiest_percent(core_times_parse(before), core_times_parse(after)), 95);
    assert_true(
        isnan(core_times_busiest_percent(core_times_parse(before), core_times_parse(before))));
    assert_true(isnan(core_times_busiest_percent(core_times_parse(""), core_times_parse(after))));
}

/* The receiver's ten intervals start with a ramp, and the last is that of a client left alone. */
static struct iperf3_figures read_short_run(double seventh_gbps, int elapsed_ms)
{
    const double gbps[] = {1, 3, 5, 7, 9, 10, seventh_gbps, 10, 10, 20};
    struct process_result ended = {.err = "", .elapsed_ms = elapsed_ms};
    struct iperf3_figures figures;
    struct buffer text = {0};

    buffer_printf(&text, "{\"server_output_json\": {\"intervals\": [");
    for (size_t i = 0; i < COUNT_OF(gbps); i++)
        buffer_printf(&text, "%s{\"sum\": {\"bits_per_second\": %ge9}}", i ? "," : "", gbps[i]);
    buffer_printf(&text, "]}, \"end\": {\"sum_received\": "
                         "{\"seconds\": 2, \"bytes\": 2e9, \"bits_per_second\": 8e9}}}");
    ended.out = text.data;
    assert_true(iperf3_read(&ended, &figures, &result));
    buffer_free(&text);
    return figures;
}

static void a_short_run_counts_only_if_its_clients_were_steady_together(void **state)
{
    struct iperf3_figures each[] = {read_short_run(9, 2050), read_short_run(11, 2100)};

    (void)state;
    assert_near(iperf3_steady_gbps(each, 2), 20);
    assert_true(isnan(iperf3_steady_gbps(each, 1)));
    each[1] = read_short_run(11, 2700);
    assert_true(isnan(iperf3_steady_gbps(each, 2)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_short_run_counts_only_if_its_clients_were_steady_together,
                                  forget),
        cmocka_unit_test(partial_loss_is_a_figure_of_either_ping),
        cmocka_unit_test(a_failed_ping_says_whose_doing_it_was),
        cmocka_unit_test(iperf3_gives_the_sum_of_the_receivers_in_gbps),
        cmocka_unit_test(iperf3_clients_that_sent_one_after_the_other_are_not_added),
        cmocka_unit_test(the_load_of_a_threaded_iperf3_is_not_that_of_one_core),
        cmocka_unit_test(an_error_of_iperf3_wins_over_its_status_and_figures),
        cmocka_unit_test(rping_must_show_every_ping),
        cmocka_unit_test(ucmatose_must_complete_its_transfers),
        cmocka_unit_test(ucx_is_read_from_its_steady_reports),
        cmocka_unit_test(ucx_that_stops_reporting_has_no_figure),
        cmocka_unit_test(one_busy_core_shows_among_idle_ones),
    };

    return cmocka_run_group_tests(tests, NULL, forget);
}
