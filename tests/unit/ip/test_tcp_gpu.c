/* The tcp check with buffers on the GPUs of tests/standin/cuda.h, over loopback. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "agent/ip/ip.h"
#include "agent/ip/tcp_flow.h"
#include "runner/check_ip.h"
#include "tests/standin/cuda.h"
#include "tests/unit/unit.h"

#define TEST(test) cmocka_unit_test_teardown(test, clear)

static struct ip_service service;
static struct ip_results served, driven, stopped;
static struct error err;

/* Fails if anything is left allocated. */
static int clear(void **state)
{
    int left = standin_cuda.host_allocations;

    (void)state;
    for (size_t i = 0; i < STANDIN_GPUS; i++)
        left += standin_cuda.allocations[i];
    schema_free(&ip_results_schema, &served);
    schema_free(&ip_results_schema, &driven);
    schema_free(&ip_results_schema, &stopped);
    standin_cuda = (struct standin_cuda){0};
    return left;
}

static struct ip_lane lane_on(char *gpu)
{
    struct ip_lane lane;

    schema_init(&ip_lane_schema, &lane);
    lane.active = true;
    lane.netdev = "lo";
    lane.address = lane.peer = "127.0.0.1";
    lane.on_gpu = gpu != NULL;
    lane.gpu = gpu;
    return lane;
}

static void serve(char *gpu)
{
    struct ip_lane lane = lane_on(gpu);
    struct ip_step step = {IP_TCP, 200, UNKNOWN, UNKNOWN, UNKNOWN, &lane, 1};

    assert_int_equal(ip_serve(&service, &step, &served, &err), 0);
}

static void drive_and_stop(char *gpu)
{
    struct ip_lane lane = lane_on(gpu);
    struct ip_step step = {IP_TCP, 200, UNKNOWN, UNKNOWN, UNKNOWN, &lane, 1};

    lane.listeners = served.lanes[0].listeners;
    lane.listener_count = served.lanes[0].listener_count;
    assert_int_equal(ip_drive(&step, &driven, &err), 0);
    ip_stop(&service, &stopped);
}

static int64_t received_bytes(void)
{
    assert_int_equal(driven.lanes[0].symptom, IP_FINE);
    assert_int_equal(stopped.lanes[0].symptom, IP_FINE);
    return (int64_t)ip_result_figure(&stopped.lanes[0], IP_RECEIVED_BYTES);
}

static void assert_not_ready(const struct ip_results *results, const char *why)
{
    assert_int_equal(results->lanes[0].symptom, IP_SETUP);
    assert_contains(results->lanes[0].detail, why);
    assert_true(isnan(results->lanes[0].gbps));
}

static void every_byte_that_is_counted_has_reached_the_receivers_gpu(void **state)
{
    (void)state;
    serve("0000:3a:00.0");
    assert_string_equal(served.lanes[0].gpu, "0000:3a:00.0");
    assert_true(standin_cuda.allocations[3] > 0);
    drive_and_stop(NULL);
    assert_null(driven.lanes[0].gpu);
    assert_int_equal(standin_cuda.bytes_in, received_bytes());
}

static void every_byte_that_is_sent_has_come_from_the_senders_gpu(void **state)
{
    (void)state;
    serve(NULL);
    drive_and_stop("0000:5a:00.0");
    assert_string_equal(driven.lanes[0].gpu, "0000:5a:00.0");
    assert_true(standin_cuda.bytes_out >= received_bytes());
}

static void a_sender_fetches_its_buffer_again_for_each_pass(void **state)
{
    struct tcp_buffer *buffer;
    size_t length;
    char *window, *first;

    (void)state;
    assert_int_equal(tcp_buffer_create(&(struct gpu_choice){0}, true, &buffer, &err), 0);
    window = tcp_buffer_window(buffer, &length);
    first = memcpy(xcalloc(length, 1), window, length);
    memset(window, 0, length);
    assert_memory_not_equal(window, first, length);
    assert_int_equal(tcp_buffer_advance(buffer, length, &err), 0);
    assert_memory_equal(tcp_buffer_window(buffer, &length), first, length);
    standin_cuda.copies_fail = true;
    assert_int_equal(tcp_buffer_advance(buffer, length, &err), -1);
    tcp_buffer_destroy(buffer);
    free(first);
}

static void an_end_without_its_gpu_moves_nothing(void **state)
{
    (void)state;
    serve("0000:ff:00.0");
    assert_not_ready(&served, "does not show the GPU at 0000:ff:00.0");
    assert_int_equal(served.lanes[0].listener_count, 0);
    schema_free(&ip_results_schema, &served);

    serve(NULL);
    standin_cuda.is_full = true;
    drive_and_stop("0000:0a:00.0");
    assert_not_ready(&driven, "out of memory");
    assert_true(stopped.lanes[0].listening);
}

static void a_gpu_that_fails_during_the_test_leaves_no_figure(void **state)
{
    (void)state;
    serve("0000:0a:00.0");
    standin_cuda.copies_fail = true;
    drive_and_stop(NULL);
    assert_not_ready(&stopped, "GPU 0000:0a:00.0: cannot copy to it");
}

static void an_interface_takes_its_nearest_gpu_or_else_the_first(void **state)
{
    struct gpu_facts gpus[] = {{"first"}, {"second"}, {"third"}};
    struct hca_facts card = {.name = "mlx5_2", .gpu = "third"};
    struct node_facts node = {.hcas = &card, .hca_count = 1, .gpus = gpus, .gpu_count = 3};
    struct netdev_facts on_card = {.hca = "mlx5_2"}, plain = {0};
    struct job_lane lanes[] = {{{{.netdev = &on_card}, {.netdev = &on_card}}},
                               {{{.netdev = &plain}, {.netdev = &plain}}}};
    struct job job = {.facts = {&node, &node}, .lanes = lanes, .lane_count = 2};

    (void)state;
    assert_string_equal(check_ip_place(&job, 0, 1, MEMORY_GPU).gpu, "third");
    assert_string_equal(check_ip_place(&job, 1, 1, MEMORY_GPU).gpu, "first");
    assert_true(check_ip_place(&job, 1, 0, MEMORY_GPU_HOST).on_gpu);
    assert_false(check_ip_place(&job, 1, 1, MEMORY_GPU_HOST).on_gpu);
    assert_false(check_ip_place(&job, 0, 0, MEMORY_HOST).on_gpu);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(every_byte_that_is_counted_has_reached_the_receivers_gpu),
        TEST(every_byte_that_is_sent_has_come_from_the_senders_gpu),
        TEST(a_sender_fetches_its_buffer_again_for_each_pass),
        TEST(an_end_without_its_gpu_moves_nothing),
        TEST(a_gpu_that_fails_during_the_test_leaves_no_figure),
        TEST(an_interface_takes_its_nearest_gpu_or_else_the_first),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
