/* The cold read and the latency test. */
#include "tests/unit/rdma/bench.h"

#include <math.h>

#include "agent/rdma/latency.h"

static void a_cold_read_moves_the_buffer_exactly_once_and_every_part_is_timed(void **state)
{
    struct rdma_outcome ran;

    (void)state;
    connect_both();
    assert_true(opened[0].rails[0].elapsed_ms > 0);
    assert_true(last.rails[0].elapsed_ms > 0);
    ran = transfer(RDMA_READ_COLD, SYMPTOM_NONE, NULL);
    assert_int_equal(near->requested_bytes, SIZE);
    assert_int_equal(ran.bytes, SIZE);
    assert_int_equal(ran.moved_bytes, SIZE);
    assert_true(fabs(ran.gbps * ran.elapsed_ms * 1e6 / 8 - SIZE) < 1);
}

static void a_read_reports_all_that_it_moved_with_its_warm_up(void **state)
{
    struct rdma_outcome ran;

    (void)state;
    connect_both();
    ran = transfer(RDMA_READ, SYMPTOM_NONE, NULL);
    assert_int_equal(ran.moved_bytes, near->requested_bytes);
    assert_true(ran.gbps * ran.elapsed_ms * 1e6 / 8 < (double)ran.moved_bytes - 1);
}

static void an_untimed_pass_moves_only_the_bytes_that_it_is_given(void **state)
{
    struct rdma_step step;

    (void)state;
    connect_both();
    step = step_for(0, 0);
    step.test = RDMA_WRITE;
    step.once = true;
    step.duration_ms = PATIENT_MS;
    orders[0].bytes = orders[1].bytes = SIZE + 1;
    expect_refusal(MESSAGE_RDMA_RUN, step, "bytes must be from 1");
    orders[0].bytes = orders[1].bytes = SIZE / 3;
    expect(MESSAGE_RDMA_RUN, step, SYMPTOM_NONE, NULL);
    assert_int_equal(near->requested_bytes, SIZE / 3);
    assert_int_equal(last.rails[0].bytes, SIZE / 3);
}

static void latency_leaves_out_its_warm_up_and_has_its_bytes_checked(void **state)
{
    struct rdma_outcome ran;

    (void)state;
    connect_both();
    ran = transfer(RDMA_LATENCY, SYMPTOM_NONE, NULL);
    assert_int_equal(near->longest_request, 8);
    assert_int_equal(ran.round_trips, 10000);
    assert_int_equal(near->requested_bytes, 10100 * 8);
    assert_int_equal(ran.bytes, RDMA_LATENCY_BYTES);
    assert_true(ran.median_us > 0 && ran.p99_us >= ran.median_us);
    near->loses_data = true;
    transfer(RDMA_LATENCY, SYMPTOM_CORRUPT, "all stale");
}

static void percentiles_go_by_nearest_rank(void **state)
{
    double values[200];

    (void)state;
    for (size_t i = 0; i < COUNT_OF(values); i++)
        values[i] = (double)(i * 77 % 200) + 1;
    assert_true(latency_p99(values, 200) == 198);
    assert_true(latency_p99(values, 9) == 9);
    assert_true(latency_p99(values, 1) == 1);
}

static void expect_failure(enum rdma_test test, enum symptom symptom, const char *detail)
{
    struct rdma_step step;

    connect_both();
    step = step_for(0, 0);
    step.test = test;
    step.stall_ms = 1000;
    expect(MESSAGE_RDMA_RUN, step, symptom, detail);
    assert_true(isnan(last.rails[0].gbps) && isnan(last.rails[0].median_us));
    assert_true(last.rails[1].bytes > 0);
}

static void a_dead_rail_fails_either_test_alone(void **state)
{
    (void)state;
    near->silent = true;
    expect_failure(RDMA_READ_COLD, SYMPTOM_STALLED, "no read completed");
    expect_failure(RDMA_LATENCY, SYMPTOM_STALLED, "did not complete in 1000 ms");
    near->silent = false;
    near->status = IBV_WC_REM_ACCESS_ERR;
    expect_failure(RDMA_READ_COLD, SYMPTOM_COMPLETION, "refused access");
    expect_failure(RDMA_LATENCY, SYMPTOM_COMPLETION, "refused access");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_cold_read_moves_the_buffer_exactly_once_and_every_part_is_timed),
        TEST(a_read_reports_all_that_it_moved_with_its_warm_up),
        TEST(an_untimed_pass_moves_only_the_bytes_that_it_is_given),
        TEST(latency_leaves_out_its_warm_up_and_has_its_bytes_checked),
        cmocka_unit_test(percentiles_go_by_nearest_rank),
        TEST(a_dead_rail_fails_either_test_alone),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
