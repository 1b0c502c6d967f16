/* Figures that nothing can have measured. */
#include <math.h>

#include "protocol/message.h"
#include "tests/unit/protocol/scratch.h"

static int take_lane(const char *lane, struct error *err)
{
    struct buffer line = {0};
    struct message message;
    int status;

    buffer_printf(&line, "{\"kind\":\"ip-results\",\"id\":1,\"body\":{\"lanes\":[%s]}}\n", lane);
    status = message_take(&line, &message, err);
    if (status > 0)
        message_free(&message);
    buffer_free(&line);
    return status;
}

static void they_are_refused_by_name(void **state)
{
    struct error err;

    (void)state;
    assert_int_equal(take_lane("{\"gbps\":100000,\"latency_us\":0}", &err), 1);
    assert_int_equal(take_lane("{\"gbps\":100001}", &err), -1);
    assert_contains(err.text, "gbps: not a figure");
    assert_int_equal(take_lane("{\"latency_us\":-0.5}", &err), -1);
    assert_contains(err.text, "latency_us: not a figure");
    assert_int_equal(take_lane("{\"figures\":[{\"name\":\"streams\",\"value\":1e20}]}", &err), -1);
}

/* Some drivers give 2^32 - 1 Mb/s for a speed that they do not know. */
static void they_are_sent_as_unknown(void **state)
{
    struct ip_result lane = {.gbps = 4294967.295, .latency_us = 7};
    struct buffer line = {0};
    struct message got;
    struct error err;

    (void)state;
    message_encode(&(struct message){MESSAGE_IP_RESULTS, .body.ip_results = {&lane, 1}}, &line);
    assert_int_equal(message_take(&line, &got, &err), 1);
    assert_true(isnan(got.body.ip_results.lanes[0].gbps));
    assert_true(got.body.ip_results.lanes[0].latency_us == 7);
    message_free(&got);
    buffer_free(&line);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(they_are_refused_by_name),
        cmocka_unit_test(they_are_sent_as_unknown),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
