/* Both ends of a test in one process, over loopback. */
#include <errno.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/ip/ip.h"
#include "agent/ip/path.h"
#include "agent/ip/tcp_flow.h"
#include "agent/os/procfs.h"
#include "tests/unit/os/stand_in.h"

#define LOOPBACK_TEST(test) cmocka_unit_test_teardown(test, clear)

static struct ip_service service;
static struct ip_results served, driven, stopped;
static struct ip_lane lane;
static struct ip_step step;
static struct error err;

static int clear(void **state)
{
    (void)state;
    schema_free(&ip_results_schema, &stopped);
    ip_stop(&service, &stopped);
    schema_free(&ip_results_schema, &served);
    schema_free(&ip_results_schema, &driven);
    schema_free(&ip_results_schema, &stopped);
    return 0;
}

static void aim(enum ip_test test, char *address, char *peer)
{
    schema_init(&ip_lane_schema, &lane);
    lane.active = true;
    lane.netdev = "lo";
    lane.address = address;
    lane.peer = peer;
    step = (struct ip_step){test, 200, UNKNOWN, UNKNOWN, UNKNOWN, &lane, 1};
}

static void serve(enum ip_test test, double link_gbps)
{
    aim(test, "127.0.0.2", "127.0.0.1");
    lane.link_gbps = link_gbps;
    assert_int_equal(ip_serve(&service, &step, &served, &err), 0);
}

static void drive(void)
{
    aim(step.test, "127.0.0.1", "127.0.0.2");
    lane.listeners = served.lanes[0].listeners;
    lane.listener_count = served.lanes[0].listener_count;
    assert_int_equal(ip_drive(&step, &driven, &err), 0);
}

static void assert_listens(bool wanted)
{
    assert_int_not_equal(served.lanes[0].listener_count, 0);
    for (size_t i = 0; i < served.lanes[0].listener_count; i++)
        assert_int_equal(procfs_tcp_listens(served.lanes[0].listeners[i].port, &err), wanted);
}

static void iperf3_uses_a_process_for_each_20_gbps_that_has_a_core(void **state)
{
    serve(IP_IPERF3, 10);
    assert_int_equal(served.lanes[0].listener_count, 1);
    clear(state);
    serve(IP_IPERF3, 25);
    assert_int_equal(served.lanes[0].listener_count, cores_usable() > 1 ? 2 : 1);
    assert_listens(true);
    drive();
    assert_int_equal(driven.lanes[0].symptom, IP_FINE);
    assert_true(driven.lanes[0].gbps > 0);
    assert_true(ip_result_figure(&driven.lanes[0], IP_PROCESSES) ==
                (double)served.lanes[0].listener_count);
    ip_stop(&service, &stopped);
    assert_listens(false);
}

static void tcp_turns_a_stranger_away_and_serves_its_peer(void **state)
{
    struct ip_path stranger;
    char byte;
    int fd;

    (void)state;
    serve(IP_TCP, NAN);
    aim(IP_TCP, "127.0.0.3", "127.0.0.2");
    assert_int_equal(ip_path_read(&step, &lane, &stranger, &err), 0);
    fd = ip_path_socket(&stranger, &err);
    assert_int_equal(ip_path_dial(&stranger, fd, served.lanes[0].listeners[0].port), 0);
    assert_int_equal(poll(&(struct pollfd){fd, POLLIN, 0}, 1, PATIENCE_MS), 1);
    assert_int_equal(read(fd, &byte, 1), 0);
    close(fd);
    drive();
    assert_int_equal(driven.lanes[0].symptom, IP_FINE);
    ip_stop(&service, &stopped);
    assert_int_equal(stopped.lanes[0].symptom, IP_FINE);
    assert_true(stopped.lanes[0].gbps > 0);
    assert_listens(false);
}

static void a_sender_ends_without_a_failure_when_the_receiver_has_enough(void **state)
{
    struct tcp_flow flow = {.stream_count = 1, .sending = true, .duration_ms = PATIENCE_MS};
    struct tcp_totals totals;
    int ends[2];

    (void)state;
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
    flow.streams[0] = ends[0];
    assert_int_equal(tcp_flow_prepare(&flow, NULL, &err), 0);
    shutdown(ends[1], SHUT_WR);
    totals = tcp_flow_run(&flow);
    assert_true(totals.seconds * 1000 < PATIENCE_MS / 2.0);
    assert_int_equal(totals.stream_errno, 0);
    close(ends[1]);
    flow.stop = false;
    assert_int_equal(tcp_flow_run(&flow).stream_errno, EPIPE);
    tcp_flow_close(&flow);
}

static void a_receiver_that_nobody_reached_has_no_figure(void **state)
{
    (void)state;
    serve(IP_TCP, NAN);
    ip_stop(&service, &stopped);
    assert_true(stopped.lanes[0].listening);
    assert_true(isnan(stopped.lanes[0].gbps));
    assert_listens(false);
}

static void a_new_test_ends_the_servers_of_the_last(void **state)
{
    (void)state;
    serve(IP_IPERF3, 1);
    aim(IP_PING, "127.0.0.2", "127.0.0.1");
    assert_int_equal(ip_serve(&service, &step, &driven, &err), 0);
    assert_listens(false);
}

static void a_server_that_cannot_start_is_a_broken_tool(void **state)
{
    stand_in("iperf3", "echo 'no libiperf' >&2; exit 127");
    serve(IP_IPERF3, 1);
    assert_int_equal(served.lanes[0].symptom, IP_TOOL);
    assert_contains(served.lanes[0].detail, "no libiperf");
    clear(state);
}

static void only_the_programs_that_are_there_are_listed(void **state)
{
    struct ip_programs programs;

    (void)state;
    stand_in("ucx_perftest", "exit");
    ip_list_programs(&programs);
    assert_true(strings_contain(&programs.names, "tcp"));
    assert_true(strings_contain(&programs.names, "ucx_perftest"));
    assert_false(strings_contain(&programs.names, "iperf3"));
    schema_free(&ip_programs_schema, &programs);
}

static void assert_refused(const char *reason)
{
    assert_int_equal(ip_serve(&service, &step, &served, &err), -1);
    assert_contains(err.text, reason);
}

static void a_lane_that_makes_no_sense_is_refused(void **state)
{
    char *const addresses[] = {NULL,      "",          "localhost",       "-f", "127.0.0.1/8",
                               "0.0.0.0", "224.0.0.1", "255.255.255.255", "::", "ff02::1"};
    char *const names[] = {NULL, "", "-f", "lo lo", "../lo", "lo%1", "sixteen-letters!"};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(addresses); i++) {
        aim(IP_PING, "127.0.0.1", addresses[i]);
        assert_refused("not the IP address of one host");
    }
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        aim(IP_PING, "127.0.0.1", "127.0.0.2");
        lane.netdev = names[i];
        assert_refused("not the name of an interface");
    }
    aim(IP_PING, "127.0.0.1", "::1");
    assert_refused("different families");
    aim(IP_TAG_BW, "127.0.0.1", "127.0.0.2");
    assert_refused("on no rail");
    lane.hca = "mlx5_0,lo";
    lane.hca_port = 1;
    assert_refused("not a port of an HCA");
    aim(IP_TCP, "127.0.0.1", "127.0.0.2");
    assert_int_equal(ip_drive(&step, &driven, &err), -1);
    assert_contains(err.text, "no port of the peer");
    step.duration_ms = UNKNOWN;
    assert_refused("duration_ms");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LOOPBACK_TEST(iperf3_uses_a_process_for_each_20_gbps_that_has_a_core),
        LOOPBACK_TEST(tcp_turns_a_stranger_away_and_serves_its_peer),
        LOOPBACK_TEST(a_sender_ends_without_a_failure_when_the_receiver_has_enough),
        LOOPBACK_TEST(a_receiver_that_nobody_reached_has_no_figure),
        LOOPBACK_TEST(a_new_test_ends_the_servers_of_the_last),
        STAND_IN_TEST(a_server_that_cannot_start_is_a_broken_tool),
        STAND_IN_TEST(only_the_programs_that_are_there_are_listed),
        LOOPBACK_TEST(a_lane_that_makes_no_sense_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
