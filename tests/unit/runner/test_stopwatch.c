#include "runner/stopwatch.h"
#include "tests/unit/unit.h"

static void on_timer(uv_timer_t *timer)
{
    uv_close((uv_handle_t *)timer, NULL);
}

static void wait_in_loop(uv_loop_t *loop, uint64_t ms)
{
    uv_timer_t timer;

    uv_timer_init(loop, &timer);
    uv_update_time(loop);
    uv_timer_start(&timer, on_timer, ms, 0);
    uv_run(loop, UV_RUN_DEFAULT);
}

static void waiting_counts_in_full_work_by_a_tenth_and_a_stop_hardly_at_all(void **state)
{
    const uint64_t ms = 1000000;
    struct stopwatch stopwatch;
    int64_t waited_ms, worked_ms;
    uv_loop_t loop;

    (void)state;
    uv_loop_init(&loop);
    stopwatch_start(&stopwatch, &loop);
    wait_in_loop(&loop, 500);
    waited_ms = stopwatch_ms(&stopwatch);
    assert_in_range(waited_ms, 250, 2000);
    uv_sleep(300);
    worked_ms = stopwatch_ms(&stopwatch);
    assert_in_range(worked_ms - waited_ms, 30, 200);
    stopwatch.read_ns -= 5000 * ms; /* as after a stop in the middle of a wait */
    stopwatch.idle_ns -= 5000 * ms;
    assert_int_equal(stopwatch_ms(&stopwatch) - worked_ms, 200);
    assert_int_equal(uv_loop_close(&loop), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(waiting_counts_in_full_work_by_a_tenth_and_a_stop_hardly_at_all),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
