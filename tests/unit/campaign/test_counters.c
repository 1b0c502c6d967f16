/* What readings of a port come to: a busy node, congestion, and the figures that are stored. */
#include <stdlib.h>

#include "campaign/job/busy.h"
#include "campaign/job/congestion.h"
#include "tests/unit/unit.h"

#define TEST(test) cmocka_unit_test_teardown(test, clear)
#define PAYLOAD_BYTES INT64_C(50000000000) /* 200 Gb/s for 2 s */

static struct port_window windows[2];
static struct usage usage;
static struct settings settings;

static int clear(void **state)
{
    (void)state;
    for (int side = 0; side < 2; side++) {
        schema_free(&counters_schema, &windows[side].before);
        schema_free(&counters_schema, &windows[side].after);
    }
    usage_free(&usage);
    strings_free(&settings.daemons);
    strings_free(&settings.excluded_hcas);
    return 0;
}

static void rise(int side, const char *name, int64_t by)
{
    struct counters *before = &windows[side].before, *after = &windows[side].after;

    *APPEND(before->items, before->count) = (struct counter){xstrdup(name), 1000};
    *APPEND(after->items, after->count) = (struct counter){xstrdup(name), 1000 + by};
}

static struct interval interval_of(int side)
{
    return (struct interval){&windows[side].before, &windows[side].after};
}

/* Of a transfer from end 0. */
static struct strain strain(void)
{
    return congestion_strain((struct interval[]){interval_of(0), interval_of(1)}, 0, PAYLOAD_BYTES,
                             0, 4096);
}

static void each_sign_counts_at_its_own_end_and_only_above_what_line_rate_brings(void **state)
{
    static const struct {
        int side;
        const char *name;
        int64_t by;
        bool held_back;
    } cases[] = {
        {0, "port_xmit_wait", 5000000000, true},
        {0, "port_xmit_wait", 5000000, false},
        {1, "port_xmit_wait", 5000000000, false},
        {0, "rp_cnp_handled", 200000, false},
        {1, "np_cnp_sent", 200000, false},
        {1, "rx_ecn_marked_pkts", 200000, true},
        {1, "RxECNMrkd", 200000, true},
        {1, "rx_rdma_ecn_pkts", 200000, true},
        {0, "rp_cnp_handled", 300, false},
        {1, "np_ecn_marked_roce_packets", 200000, true},
        {0, "rx_prio3_pause", 200000, true},
        {0, "rx_pfc_ena_frames_pri3", 200000, true},
        {0, "rx_prio3_pause_duration", 200000, false},
        {0, "tx_prio3_pause", 200000, false},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        rise(cases[i].side, cases[i].name, cases[i].by);
        assert_int_equal(strain().held_back, cases[i].held_back);
        clear(state);
    }
}

static void cnps_count_only_beside_ecn_marks_and_never_beside_crc_errors(void **state)
{
    static const char *const names[][2] = {{"rp_cnp_handled", "np_ecn_marked_roce_packets"},
                                           {"rx_cnp_pkts", "rx_ecn_marked_pkts"}};

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        rise(0, names[i][0], 200000);
        assert_false(strain().held_back);
        rise(1, names[i][1], 500);
        assert_true(strain().held_back);
        rise(1, "rx_crc_errors_phy", 40);
        assert_false(strain().held_back);
        clear(state);
    }
}

static void a_receiver_that_sends_pauses_is_itself_the_cause(void **state)
{
    (void)state;
    rise(0, "rx_prio3_pause", 200000);
    rise(1, "np_ecn_marked_roce_packets", 200000);
    rise(1, "tx_prio3_pause", 200000);
    assert_false(strain().held_back);
}

static void bytes_in_either_direction_beyond_the_headers_are_a_surplus(void **state)
{
    (void)state;
    rise(0, "port_xmit_data", PAYLOAD_BYTES / 4 / 3 * 4);
    rise(1, "port_rcv_data", PAYLOAD_BYTES / 4);
    rise(1, "port_xmit_data", PAYLOAD_BYTES / 4);
    assert_false(strain().surplus[0]);
    assert_true(strain().surplus[1]);
}

static void acknowledgements_that_are_counted_as_packets_are_no_surplus(void **state)
{
    (void)state;
    rise(0, "sent_pkts", PAYLOAD_BYTES / 4096);
    rise(0, "rcvd_pkts", PAYLOAD_BYTES / 4096 / 2);
    assert_false(strain().surplus[0]);
}

static void only_the_counters_that_rose_are_stored(void **state)
{
    json_t *rises;
    char *text;

    (void)state;
    rise(0, "port_xmit_data", 5);
    rise(0, "link_downed", 0);
    rise(0, "np_cnp_sent", -900);
    assert_null(congestion_rises(interval_of(0)));
    rise(0, "aer_dev_correctable", 2);
    rise(0, "rx_prio3_pause_duration", 7);
    rises = congestion_rises(interval_of(0));
    text = json_dumps(rises, JSON_COMPACT);
    assert_string_equal(text, "{\"aer_dev_correctable\":2,\"rx_prio3_pause_duration\":7}");
    free(text);
    json_decref(rises);
}

static struct port_facts ports[] = {
    {.port = 1, .state = PORT_ACTIVE, .gbps = 100, .front_end = true},
    {.port = 1, .state = PORT_ACTIVE, .gbps = 200},
};
static struct hca_facts cards[] = {{.name = "mlx5_0", .ports = &ports[0], .port_count = 1},
                                   {.name = "mlx5_1", .ports = &ports[1], .port_count = 1}};
static const struct node_facts facts = {.hcas = cards, .hca_count = 2};

static void assert_signs(struct device_user *users, size_t count, const char *wanted)
{
    char *got;

    windows[0].elapsed_ms = 100;
    assert_true(
        busy_read(&settings, &facts, &(struct activity){users, count, {0}, windows, 1}, &usage));
    got = strings_join(&usage.signs, "; ");
    assert_string_equal(got, wanted);
    free(got);
}

static void the_front_end_is_looked_at_only_where_there_is_no_other_port(void **state)
{
    for (size_t count = 1; count <= 2; count++) {
        struct watch watch =
            busy_question(&settings, &(struct node_facts){.hcas = cards, .hca_count = count});

        assert_int_equal(watch.port_count, 1);
        assert_string_equal(watch.ports[0].hca, cards[count - 1].name);
        busy_question_free(&watch);
    }
    (void)state;
    assert_false(busy_read(&settings, &facts, &(struct activity){0}, &usage));
}

static void idle_daemons_and_a_trickle_are_no_job(void **state)
{
    struct device_user users[] = {{HOLDING_QUEUE_PAIRS, 40, 5, "mmfsd"},
                                  {HOLDING_GPUS, 8, 6, "nv-hostengine"},
                                  {HOLDING_VERBS, 1, 7, "opensm"}};

    (void)state;
    rise(0, "port_rcv_data", 3000000); /* about 1 Gb/s */
    assert_signs(users, COUNT_OF(users), "");
}

static void more_daemons_can_be_named_in_full_or_by_pattern(void **state)
{
    struct device_user users[] = {{HOLDING_QUEUE_PAIRS, 4, 5, "beegfs-storage"},
                                  {HOLDING_QUEUE_PAIRS, 4, 6, "our-storage-dae"},
                                  {HOLDING_QUEUE_PAIRS, 4, 7, "cache-3"},
                                  {HOLDING_QUEUE_PAIRS, 4, 8, "our"}};

    (void)state;
    strings_add(&settings.daemons, "our-storage-daemon");
    strings_add(&settings.daemons, "cache-*");
    assert_signs(users, COUNT_OF(users), "our (pid 8) has 4 queue pairs");
}

static void a_port_that_is_left_out_is_not_looked_at(void **state)
{
    struct watch watch;

    (void)state;
    strings_add(&settings.excluded_hcas, "mlx5_1");
    watch = busy_question(&settings, &facts);
    assert_int_equal(watch.port_count, 1);
    assert_string_equal(watch.ports[0].hca, "mlx5_0");
    assert_int_equal(watch.ignored.count, 1);
    assert_string_equal(watch.ignored.items[0], "mlx5_1");
    busy_question_free(&watch);
}

static void intel_s_counters_of_both_families_add_up(void **state)
{
    (void)state;
    rise(0, "ip4InOctets", 25000000);
    rise(0, "ip6InOctets", 100000000);
    assert_signs(NULL, 0, "mlx5_1 sends 0 Gb/s and receives 10");
}

static void processes_and_traffic_are_signs_of_a_job(void **state)
{
    struct device_user users[] = {{HOLDING_GPUS, 8, 5, "python3"},
                                  {HOLDING_QUEUE_PAIRS, 1, UNKNOWN}};

    (void)state;
    rise(0, "port_rcv_data", 31250000);
    assert_signs(users, COUNT_OF(users),
                 "python3 (pid 5) has 8 GPUs; a process that cannot be named from this login has 1 "
                 "queue pair; mlx5_1 sends 0 Gb/s and receives 10");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(each_sign_counts_at_its_own_end_and_only_above_what_line_rate_brings),
        TEST(a_receiver_that_sends_pauses_is_itself_the_cause),
        TEST(bytes_in_either_direction_beyond_the_headers_are_a_surplus),
        TEST(acknowledgements_that_are_counted_as_packets_are_no_surplus),
        TEST(only_the_counters_that_rose_are_stored),
        TEST(the_front_end_is_looked_at_only_where_there_is_no_other_port),
        TEST(idle_daemons_and_a_trickle_are_no_job),
        TEST(cnps_count_only_beside_ecn_marks_and_never_beside_crc_errors),
        TEST(more_daemons_can_be_named_in_full_or_by_pattern),
        TEST(a_port_that_is_left_out_is_not_looked_at),
        TEST(intel_s_counters_of_both_families_add_up),
        TEST(processes_and_traffic_are_signs_of_a_job),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
