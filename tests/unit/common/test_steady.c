#include "tests/unit/unit.h"

#include <math.h>
#include <stdlib.h>

#include "common/steady.h"

#define MS INT64_C(1000000)

enum {
    LIMIT_MS = 2000,
    RATE = 1000000, /* bytes in a millisecond */
};

static double share; /* of RATE, that the last transfer's figure was */

/* Returns when it ended. `share_at` gives the rate of each millisecond. */
static int transfer(double (*share_at)(int ms))
{
    struct steady steady = {0};
    int ms = 1;

    while (!steady_add(&steady, (int64_t)(RATE * share_at(ms)), ms * MS) && ms < LIMIT_MS)
        ms++;
    share = (double)steady.bytes / ms / RATE;
    return ms;
}

static double even(int ms)
{
    (void)ms;
    return 1;
}

static double late_by_5_ms(int ms)
{
    return ms > 5;
}

static double stalling(int ms)
{
    return ms < 150 || ms > 300;
}

static double falling(int ms)
{
    return 1 - ms / 10000.0;
}

static double one_arrival_in_10_ms(int ms)
{
    return ms % 10 ? 0 : 10;
}

static double silent(int ms)
{
    (void)ms;
    return 0;
}

static void an_even_rate_is_steady_at_the_first_chance(void **state)
{
    (void)state;
    assert_int_equal(transfer(even), STEADY_LEAST_MS);
}

static void a_slow_start_is_outlasted(void **state)
{
    (void)state;
    assert_in_range(transfer(late_by_5_ms), 500, LIMIT_MS - 1);
    assert_true(share > 0.99);
}

static void a_stall_a_trend_and_silence_are_never_steady(void **state)
{
    (void)state;
    assert_int_equal(transfer(stalling), LIMIT_MS);
    assert_int_equal(transfer(falling), LIMIT_MS);
    assert_int_equal(transfer(silent), LIMIT_MS);
}

static void a_slow_link_needs_enough_arrivals(void **state)
{
    (void)state;
    assert_in_range(transfer(one_arrival_in_10_ms), 1000, 1000 + STEADY_SLICE_MS);
}

static double noise;

/* The rate changes every 10 ms, by up to `noise` either way. */
static double wandering(int ms)
{
    static unsigned short seed[3];
    static double now;

    if (ms % 10 == 1)
        now = 1 + noise * (2 * erand48(seed) - 1);
    return now;
}

static void with_noise_19_figures_of_20_are_within_one_percent(void **state)
{
    static const double noises[] = {0.01, 0.02, 0.03, 0.05, 0.07, 0.1};

    (void)state;
    for (size_t n = 0; n < sizeof noises / sizeof *noises; n++) {
        int wrong = 0;

        noise = noises[n];
        for (int i = 0; i < 1000; i++) {
            transfer(wandering);
            wrong += fabs(share - 1) > 0.01;
        }
        assert_in_range(wrong, 0, 50);
    }
}

static void intervals_give_a_mean_only_if_each_is_close_to_it(void **state)
{
    (void)state;
    assert_true(steady_mean((double[]){98, 102, 100, 100}) == 100);
    assert_true(isnan(steady_mean((double[]){96, 104, 100, 100})));
    assert_true(isnan(steady_mean((double[]){98.5, 98.5, 101.5, 101.5})));
    assert_true(isnan(steady_mean((double[]){100, 100, 100, NAN})));
    assert_true(isnan(steady_mean((double[]){0, 0, 0, 0})));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_even_rate_is_steady_at_the_first_chance),
        cmocka_unit_test(a_slow_start_is_outlasted),
        cmocka_unit_test(a_stall_a_trend_and_silence_are_never_steady),
        cmocka_unit_test(a_slow_link_needs_enough_arrivals),
        cmocka_unit_test(with_noise_19_figures_of_20_are_within_one_percent),
        cmocka_unit_test(intervals_give_a_mean_only_if_each_is_close_to_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
