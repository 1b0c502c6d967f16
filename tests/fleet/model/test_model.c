#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "common/alloc.h"
#include "tests/fleet/model/traffic.h"

#define FULL_GBPS 391.6

static void assert_near(double value, double right, double margin)
{
    if (!(fabs(value - right) <= margin))
        fail_msg("%g is not within %g of %g", value, margin, right);
}

/* Cards of rail 0. Two nodes are under each leaf. */
enum {
    A = 0,
    NEIGHBOUR = RAILS,
    FAR = 2 * RAILS,
    FAR_NEIGHBOUR = 3 * RAILS,
    TRIES = 4000,
};

static struct cluster *cluster;
static struct traffic *traffic;
static double now_ms;

static int clear(void **state)
{
    (void)state;
    traffic_destroy(traffic);
    cluster_destroy(cluster);
    traffic = NULL;
    cluster = NULL;
    now_ms = 0;
    return 0;
}

static void build(const char *words)
{
    struct scenario scenario = scenario_default(4);
    char *copy = xstrdup(words);
    struct error err;

    clear(NULL);
    scenario.group_nodes = 2;
    for (char *rest = copy, *word; (word = strsep(&rest, " "));)
        assert_int_equal(scenario_set(&scenario, word, &err), 0);
    free(copy);
    assert_int_equal(cluster_create(&scenario, &cluster, &err), 0);
    traffic = traffic_create(cluster);
}

static struct transfer connect_cards(int source, int sink)
{
    return (struct transfer){.source = source,
                             .sink = sink,
                             .connection = (uint64_t)traffic_open(traffic, source) +
                                           traffic_open(traffic, sink),
                             .buffer_bytes = 16 << 20,
                             .timed = true,
                             .duration_ms = 2000,
                             .patience_ms = 4500};
}

/* Runs them together, and gives the rate of the first. */
static double run(struct transfer *transfers, int count)
{
    double gbps;

    for (int i = 0; i < count; i++)
        traffic_begin(traffic, &transfers[i], now_ms);
    now_ms += transfers->takes_ms;
    gbps = traffic_gbps(traffic, transfers, now_ms);
    for (int i = 0; i < count; i++)
        traffic_end(traffic, &transfers[i], 1000.0 * PACKET_BYTES, now_ms);
    return gbps;
}

static double measure_rails(int source, int sink, int rails)
{
    struct transfer transfers[RAILS];

    for (int i = 0; i < rails; i++)
        transfers[i] = connect_cards(source + i, sink + i);
    return run(transfers, rails);
}

static double measure(int source, int sink)
{
    return measure_rails(source, sink, 1);
}

static double share_under(double gbps, int source, int sink)
{
    int count = 0;

    for (int i = 0; i < TRIES; i++)
        count += measure(source, sink) < gbps;
    return (double)count / TRIES;
}

static void spread_takes_off_the_absolute_value_of_a_normal_variable(void **state)
{
    (void)state;
    build("spread=5");
    assert_near(share_under(FULL_GBPS + 0.001, A, NEIGHBOUR), 1, 0);
    assert_near(share_under(FULL_GBPS * 0.95, A, NEIGHBOUR), 0.317, 0.03);
    assert_near(share_under(FULL_GBPS * 0.90, A, NEIGHBOUR), 0.046, 0.015);
}

static void only_crossings_collide_or_die_and_for_a_whole_connection(void **state)
{
    (void)state;
    build("collisions=20 dead-crossings=10");
    assert_near(share_under(FULL_GBPS - 1, A, NEIGHBOUR), 0, 0);
    assert_near(share_under(1, A, FAR), 0.1, 0.02);
    assert_near(share_under(FULL_GBPS / 2 + 1, A, FAR), 0.1 + 0.9 * 0.2, 0.03);
    for (int i = 0; i < 100; i++) {
        struct transfer transfer = connect_cards(A, FAR);
        double first = run(&transfer, 1), second = run(&transfer, 1);

        assert_near(first, second, 0.001);
    }
}

static void a_thin_spine_slows_crossings_only_when_they_fill_it(void **state)
{
    struct transfer both[2];

    (void)state;
    build("spine=2");
    assert_near(measure(A, FAR), FULL_GBPS, 0.01);
    both[0] = connect_cards(A, FAR);
    both[1] = connect_cards(NEIGHBOUR, FAR_NEIGHBOUR);
    assert_near(run(both, 2), FULL_GBPS / 2, 0.01);
    both[1] = connect_cards(FAR_NEIGHBOUR, NEIGHBOUR);
    assert_near(run(both, 2), FULL_GBPS, 0.01);
}

static void a_stall_kills_a_transfer_only_if_four_seconds_of_it_are_left(void **state)
{
    struct transfer transfer;

    (void)state;
    build("stall=5 stall-at=1");
    transfer = connect_cards(A, NEIGHBOUR);
    assert_near(run(&transfer, 1), 0, 0);
    assert_near(transfer.takes_ms, 5000, 0);
    assert_near(run(&transfer, 1), FULL_GBPS, 0.01);
    assert_near(transfer.stalled_ms, 1000, 0);
    run(&transfer, 1);
    assert_near(transfer.stalled_ms, 0, 0);
}

static void a_blinking_leaf_cuts_only_its_own_cards_and_comes_back(void **state)
{
    (void)state;
    build("blinking-leaf=1,group=0,rail=0,for=10,every=30");
    assert_near(measure(A, NEIGHBOUR), 0, 0);
    assert_false(traffic_reaches(traffic, FAR, A, 9000));
    assert_true(traffic_reaches(traffic, FAR, FAR_NEIGHBOUR, 9000));
    assert_true(traffic_reaches(traffic, A + 1, FAR + 1, 9000));
    assert_true(traffic_reaches(traffic, FAR, A, 11000));
    assert_false(traffic_reaches(traffic, FAR, A, 31000));
}

static void slow_cards_are_slow_on_their_own_occasion(void **state)
{
    (void)state;
    build("slow-sending=1,node=0,rail=0,rate=70 slow-receiving=1,node=2,rail=0");
    assert_near(measure(A, NEIGHBOUR), FULL_GBPS * 0.7, 0.01);
    assert_near(measure(NEIGHBOUR, A), FULL_GBPS, 0.01);
    assert_near(measure(NEIGHBOUR, FAR), FULL_GBPS / 2, 0.01);
    assert_near(measure(FAR, NEIGHBOUR), FULL_GBPS, 0.01);
    build("slow-loaded=1,node=0,rail=0");
    assert_near(measure_rails(A, NEIGHBOUR, RAILS - 1), FULL_GBPS, 0.01);
    assert_near(measure_rails(A, NEIGHBOUR, RAILS), FULL_GBPS / 2, 0.01);
}

static void a_slower_model_hides_a_card_at_half_speed(void **state)
{
    (void)state;
    build("a100=50 slow=1,node=0,rail=0");
    assert_near(measure(A, FAR), FULL_GBPS / 2, 0.01);
    assert_near(measure(NEIGHBOUR, FAR), FULL_GBPS / 2, 0.01);
}

static void intermittent_cards_fail_as_often_as_is_asked(void **state)
{
    double share;

    (void)state;
    build("failing-transfers=1,node=0,rail=0 failing-connections=1,node=2,rail=0,chance=10");
    assert_near(share_under(1, A, NEIGHBOUR), 0.3, 0.03);
    share = share_under(1, FAR_NEIGHBOUR, FAR);
    assert_near(share, 0.1, 0.02);
    assert_near(traffic_record(traffic, FAR).shown, share * TRIES, 0.5);
    assert_int_equal(traffic_record(traffic, FAR).connections, TRIES);
}

static void wrong_bytes_come_always_or_once(void **state)
{
    int always = 0, once = 0;

    (void)state;
    build("corrupt=1,node=0,rail=0 corrupt-once=1,node=2,rail=0");
    for (int i = 0; i < 20; i++) {
        struct transfer both[] = {connect_cards(A, NEIGHBOUR), connect_cards(FAR_NEIGHBOUR, FAR)};

        run(both, 2);
        always += both[0].corrupt;
        once += both[1].corrupt;
    }
    assert_int_equal(always, 20);
    assert_int_equal(once, 1);
}

static void loss_is_counted_at_both_ends_and_latency_shows_from_both(void **state)
{
    double counts[COUNT_KINDS];

    (void)state;
    build("lossy=1,node=0,rail=0 latency=1,node=2,rail=0");
    assert_near(measure(A, NEIGHBOUR), FULL_GBPS * 0.97, 0.01);
    traffic_counts(traffic, A, now_ms, counts);
    assert_near(counts[COUNT_LOST_SENDING], 10, 0.001);
    traffic_counts(traffic, NEIGHBOUR, now_ms, counts);
    assert_near(counts[COUNT_LOST_RECEIVING], 10, 0.001);
    assert_near(traffic_latency_us(traffic, A, NEIGHBOUR), 4, 0.001);
    assert_near(traffic_latency_us(traffic, FAR, FAR_NEIGHBOUR), 40, 0.001);
    assert_near(traffic_latency_us(traffic, FAR_NEIGHBOUR, FAR), 40, 0.001);
}

static void host_limits_hold_back_only_rails_that_share_them(void **state)
{
    struct transfer cached;

    (void)state;
    build("uplink-gbps=400");
    assert_near(measure_rails(A, NEIGHBOUR, 1), FULL_GBPS, 0.01);
    assert_near(measure_rails(A, NEIGHBOUR, RAILS), 200, 0.01);
    build("memory-gbps=300");
    assert_near(measure_rails(A, NEIGHBOUR, RAILS), 75, 0.01);
    cached = connect_cards(A, NEIGHBOUR);
    cached.buffer_bytes = 1 << 20;
    assert_near(run(&cached, 1), FULL_GBPS, 0.01);
}

static uint64_t layout(const char *words)
{
    uint64_t sum = 0;
    int bad = 0;

    build(words);
    for (int card = 0; card < cluster->card_count; card++) {
        sum = sum * 31 + (uint64_t)cluster_leaf_of(cluster, card) * 2 + !cluster->card_faults[card];
        bad += cluster->card_faults[card] != NULL;
    }
    assert_int_equal(bad, 8);
    return sum;
}

static void the_seed_decides_the_layout(void **state)
{
    uint64_t first = layout("nodes=100 shuffled=1 dead=1% seed=7");

    (void)state;
    assert_true(layout("nodes=100 shuffled=1 dead=1% seed=7") == first);
    assert_true(layout("nodes=100 shuffled=1 dead=1% seed=8") != first);
    assert_true(layout("nodes=100 shuffled=0 dead=1% seed=7") != first);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spread_takes_off_the_absolute_value_of_a_normal_variable),
        cmocka_unit_test(only_crossings_collide_or_die_and_for_a_whole_connection),
        cmocka_unit_test(a_thin_spine_slows_crossings_only_when_they_fill_it),
        cmocka_unit_test(a_stall_kills_a_transfer_only_if_four_seconds_of_it_are_left),
        cmocka_unit_test(a_blinking_leaf_cuts_only_its_own_cards_and_comes_back),
        cmocka_unit_test(slow_cards_are_slow_on_their_own_occasion),
        cmocka_unit_test(a_slower_model_hides_a_card_at_half_speed),
        cmocka_unit_test(intermittent_cards_fail_as_often_as_is_asked),
        cmocka_unit_test(wrong_bytes_come_always_or_once),
        cmocka_unit_test(loss_is_counted_at_both_ends_and_latency_shows_from_both),
        cmocka_unit_test(host_limits_hold_back_only_rails_that_share_them),
        cmocka_unit_test(the_seed_decides_the_layout),
    };

    return cmocka_run_group_tests(tests, NULL, clear);
}
