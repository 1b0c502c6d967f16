/* The pace drives a modelled link on a virtual clock. */
#include "tests/unit/unit.h"

#include <sys/param.h>

#include "agent/rdma/pace.h"
#include "agent/rdma/unsteady.h"
#include "common/alloc.h"
#include "common/steady.h"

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
    struct steady *steady; /* if given, a phase ends once it is steady */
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
        if (link->steady && steady_add(link->steady, done.bytes, link->now_ns - phase.start_ns))
            phase.end_ns = MIN(phase.end_ns, link->now_ns);
    } while (link->flying_bytes > 0 || link->now_ns < phase.end_ns);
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

static void a_transfer_that_ends_once_steady_is_within_one_percent_of_a_long_one(void **state)
{
    static const struct {
        double gbps;
        int64_t delay_ns;
        int least_ms, most_ms;
    } cases[] = {
        {800, 50 * US, 200, 230},      {400, 50 * US, 200, 230},  {100, 50 * US, 200, 230},
        {25, 50 * US, 200, 450},       {0.6, 300 * US, 200, 900}, {0.01, 300 * US, 300, 900},
        {0.001, 300 * US, 2000, 2100}, {0.6, 5 * MS, 500, 2100},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct link *link = link_of(cases[i].gbps, cases[i].delay_ns);
        double share;
        int64_t start_ns;

        run_until(link, 100 * MS);
        start_ns = link->now_ns;
        link->steady = &(struct steady){0};
        share = run_until(link, start_ns + 2000 * MS);
        assert_in_range((link->now_ns - start_ns) / MS, cases[i].least_ms, cases[i].most_ms);
        link->steady = NULL;
        assert_true(share > 0.99 * run_until(link, link->now_ns + 10000 * MS));
    }
}

static void rails_go_on_until_all_are_steady_at_one_time_or_have_left(void **state)
{
    struct unsteady_part starter = unsteady_create();
    struct unsteady_part a = unsteady_join(starter), b = unsteady_join(starter);
    struct unsteady_part failing = unsteady_join(starter);

    (void)state;
    unsteady_leave(&starter);
    assert_false(unsteady_tell(&a, true));
    assert_false(unsteady_tell(&b, true));
    assert_false(unsteady_tell(&a, false));
    unsteady_leave(&failing);
    assert_false(unsteady_tell(&b, true));
    assert_true(unsteady_tell(&a, true));
    assert_true(unsteady_tell(&b, false));
    unsteady_leave(&a);
    unsteady_leave(&b);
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
        cmocka_unit_test(a_transfer_that_ends_once_steady_is_within_one_percent_of_a_long_one),
        cmocka_unit_test(rails_go_on_until_all_are_steady_at_one_time_or_have_left),
        cmocka_unit_test(late_completions_do_not_make_a_rail_slow),
        cmocka_unit_test(the_window_shrinks_when_the_rail_slows),
        cmocka_unit_test(batches_keep_to_the_limits_of_the_device),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
