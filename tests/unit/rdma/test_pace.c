/* The pace drives a modelled link on a virtual clock. */
#include "tests/unit/unit.h"

#include <sys/param.h>

#include "agent/rdma/pace.h"
#include "common/alloc.h"

#define US INT64_C(1000)
#define MS INT64_C(1000000)

enum {
    FLYING_MAX = 4096
};

static const struct pace_limits usual = {
    .packet_bytes = 4096, .request_bytes = 1 << 30, .qps = 4, .depth = 512};

struct link {
    double gbps;
    int64_t delay_ns; /* from a batch's last byte until its completion is seen */
    struct pace pace;
    int64_t now_ns;
    int64_t busy_until_ns;
    int64_t longest_gap_ns;
    struct flight {
        int64_t bytes, done_ns;
    } flying[FLYING_MAX];
    size_t posted, completed;
    int64_t flying_bytes;
};

static struct link *link_of(double gbps, int64_t delay_ns)
{
    static struct link link;

    link = (struct link){.gbps = gbps, .delay_ns = delay_ns};
    pace_init(&link.pace, usual, 0);
    return &link;
}

static void post(struct link *link)
{
    struct batch batch = pace_batch(&link->pace);
    int64_t bytes = batch.requests * batch.request_bytes;

    assert_true(link->posted - link->completed < FLYING_MAX);
    link->busy_until_ns =
        MAX(link->busy_until_ns, link->now_ns) + (int64_t)(8.0 * (double)bytes / link->gbps);
    link->flying[link->posted++ % FLYING_MAX] =
        (struct flight){bytes, link->busy_until_ns + link->delay_ns};
    link->flying_bytes += bytes;
}

/* Returns the share of the link's rate that the phase reached. */
static double run_until(struct link *link, int64_t end_ns)
{
    struct phase phase = {.start_ns = link->now_ns, .end_ns = end_ns};

    do {
        struct flight done;

        while (link->flying_bytes < pace_allowance(&link->pace, &phase, link->now_ns))
            post(link);
        assert_true(link->flying_bytes > 0);
        done = link->flying[link->completed++ % FLYING_MAX];
        link->longest_gap_ns = MAX(link->longest_gap_ns, done.done_ns - link->now_ns);
        link->now_ns = done.done_ns;
        link->flying_bytes -= done.bytes;
        phase.completed_bytes += done.bytes;
        pace_completed(&link->pace, done.bytes, link->now_ns);
    } while (link->flying_bytes > 0 || link->now_ns < end_ns);
    return 8.0 * (double)phase.completed_bytes / (double)(link->now_ns - phase.start_ns) /
           link->gbps;
}

static void any_rate_is_filled_shows_progress_and_ends_on_time(void **state)
{
    static const double rates_gbps[] = {0.001, 0.01, 0.04, 0.6, 25, 100, 400, 800};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(rates_gbps); i++) {
        struct link *link = link_of(rates_gbps[i], 300 * US);

        run_until(link, 100 * MS);
        assert_true(run_until(link, 2100 * MS) > 0.995);
        assert_in_range(link->now_ns, 2100 * MS, 2150 * MS);
        assert_in_range(link->longest_gap_ns, 1, 50 * MS);
    }
}

static void late_completions_do_not_make_a_rail_slow(void **state)
{
    struct link *link = link_of(0.5, 20 * MS);

    (void)state;
    run_until(link, 1000 * MS);
    link->delay_ns = 60 * MS;
    assert_true(run_until(link, 11000 * MS) > 0.95);
}

static void the_window_shrinks_when_the_rail_slows(void **state)
{
    struct link *link = link_of(0.1, 100 * US);

    (void)state;
    run_until(link, 500 * MS);
    assert_true(link->pace.window_bytes > 1000000);
    link->gbps = 0.01;
    run_until(link, 4000 * MS);
    assert_in_range(link->pace.window_bytes, 100000, 260000);
}

static void batches_keep_to_the_limits_of_the_device(void **state)
{
    static const struct pace_limits cases[] = {
        {4096, 1 << 30, 4, 512}, {4096, 1000, 1, 1}, {256, 5000, 64, 16}, {1024, 1 << 23, 1, 2048}};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct pace pace;

        pace_init(&pace, cases[i], 0);
        for (int round = 0; round < 30; round++) {
            struct batch batch = pace_batch(&pace);

            assert_in_range(batch.requests, 1, MIN(cases[i].depth, PACE_BATCH_MAX));
            assert_in_range(batch.request_bytes, 1, cases[i].request_bytes);
            assert_in_range(pace.window_bytes, batch.requests * batch.request_bytes,
                            PACE_WINDOW_BYTES_MAX);
            pace_completed(&pace, pace.window_bytes, round);
        }
        assert_int_equal(pace_batch(&pace).request_bytes,
                         MIN(cases[i].request_bytes, PACE_REQUEST_BYTES_MAX));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_rate_is_filled_shows_progress_and_ends_on_time),
        cmocka_unit_test(late_completions_do_not_make_a_rail_slow),
        cmocka_unit_test(the_window_shrinks_when_the_rail_slows),
        cmocka_unit_test(batches_keep_to_the_limits_of_the_device),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
