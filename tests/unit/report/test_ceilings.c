/* What reports say of ceilings, floors, the share that was reached, and the choice of ports. */
#include <math.h>

#include "tests/unit/db/sample.h"
#include "tests/unit/report/output.h"

enum {
    NODES = 6,
    RAILS = 2, /* the port after them is no rail */
};

#define PORT_RATE "port rate of 400 Gb/s"

static struct db *db;
static struct writer *writer;
static size_t pair_count;

static void store(struct record record)
{
    struct error err;

    assert_done(writer_store(writer, &record, 1, &err), &err);
}

static void set_ceiling(size_t node, size_t hca, double gbps, const char *limit, double floor_gbps)
{
    store((struct record){RECORD_CEILING, .ceiling = {node, hca, gbps, limit, floor_gbps}});
}

static void set_status(size_t node, size_t hca, enum hca_status status, const char *reason)
{
    static const char *const rails[RAILS + 1] = {"east", "west"};

    store((struct record){RECORD_STATUS,
                          .status = {node, hca, .hca_status = status, rails[hca], reason}});
}

static void add_ports(size_t node)
{
    static char *const labels[] = {"mlx5_0", "mlx5_1", "mlx5_2"};

    for (size_t i = 0; i < COUNT_OF(labels); i++) {
        struct port_facts port = {.port = 1, .state = PORT_ACTIVE, .gbps = i < RAILS ? 400 : 100};

        store((struct record){
            RECORD_HCA, .hca = {node, labels[i], &(struct hca_facts){.name = labels[i]}, &port}});
    }
    for (size_t i = 0; i < RAILS; i++) {
        set_ceiling(node, i, 392, PORT_RATE, 235.2);
        set_status(node, i, HCA_UNTESTED, "--checks leaves out rdma");
    }
    set_status(node, RAILS, HCA_UNUSED, "it serves the front end");
}

static int enter(void **state)
{
    struct roster_node nodes[NODES] = {{"n0", "h"}, {"n1", "h"}, {"n2", "h"},
                                       {"n3", "h"}, {"n4", "h"}, {"n5", "h"}};
    struct campaign_start start = {UNKNOWN, NULL, &(struct roster){nodes, NODES},
                                   &(struct strings){0}};
    struct error err;

    if (scratch_enter(state) < 0)
        return -1;
    db = sample_open("r.db");
    assert_done(writer_create(db, &start, &writer, &err), &err);
    pair_count = 0;
    for (size_t node = 0; node < NODES; node++)
        add_ports(node);
    return 0;
}

static int leave(void **state)
{
    writer_destroy(writer);
    db_close(db);
    return scratch_leave(state);
}

/* Reads and writes on the first rail: `out` from a to b, and `back` from b to a. */
static void measure(struct pair_record pair, double out_gbps, double back_gbps)
{
    const struct strings none = {0};

    pair.pair = pair_count++;
    store((struct record){RECORD_PAIR, .pair = pair});
    store((struct record){RECORD_ATTEMPT, .attempt = {pair.pair, 1, &none, &none}});
    for (int i = 0; i < 4; i++) {
        bool back = i & 1;

        store((struct record){RECORD_MEASUREMENT,
                              .measurement = {pair.pair,
                                              i & 2 ? TEST_WRITE : TEST_READ,
                                              MEASUREMENT_PASS,
                                              {back ? pair.b : pair.a, back ? pair.a : pair.b},
                                              .gbps = back ? back_gbps : out_gbps,
                                              .latency_us = NAN}});
    }
}

static void assert_shows(struct report_style style, const char *wanted)
{
    char *text = output_of(db, 1, NULL, style);

    assert_contains(text, wanted);
    if (style.format == FORMAT_TEXT && !style.verbose)
        assert_one_screen(text);
    free(text);
}

static void assert_hca(size_t node, size_t hca, const char *wanted)
{
    static const char *const keys[] = {"chosen",     "ceiling_gbps", "ceiling",
                                       "floor_gbps", "reached_gbps", "share"};
    json_t *report = output_parse(output_of(db, 1, NULL, (struct report_style){FORMAT_JSON}));
    json_t *hcas = json_object_get(json_array_get(json_object_get(report, "nodes"), node), "hcas");
    json_t *values = json_array();

    for (size_t i = 0; i < COUNT_OF(keys); i++)
        json_array_append(values, json_object_get(json_array_get(hcas, hca), keys[i]));
    assert_taken(json_dumps(values, JSON_REAL_PRECISION(4)), wanted);
    json_decref(values);
    json_decref(report);
}

static void every_format_states_the_ceiling_the_floor_and_the_share(void **state)
{
    (void)state;
    measure((struct pair_record){.a = 0, .b = 1}, 391, 390);
    measure((struct pair_record){.a = 2, .b = 3}, 382.2, 390);
    assert_shows((struct report_style){FORMAT_TEXT},
                 "\nceiling      392 Gb/s (" PORT_RATE "), floor 235; reached 97-99%\nslowest");
    assert_shows((struct report_style){FORMAT_JUNIT},
                 "\nceiling: 392 Gb/s (" PORT_RATE "), floor 235; reached 97-99%\n");
    assert_shows((struct report_style){FORMAT_HTML},
                 "Ceiling</b> 392 Gb/s (" PORT_RATE "), floor 235; reached 97-99%<");
    assert_shows((struct report_style){FORMAT_CSV}, ",392," PORT_RATE ",235.2,382.2,0.975,\n");
    assert_shows((struct report_style){FORMAT_PROMETHEUS},
                 "_ceiling_bytes_per_second{node=\"n2\",hca=\"mlx5_0\"} 49000000000\n");
    assert_shows((struct report_style){FORMAT_PROMETHEUS},
                 "_floor_bytes_per_second{node=\"n2\",hca=\"mlx5_0\"} 29400000000\n");
    assert_shows((struct report_style){FORMAT_PROMETHEUS},
                 "_ceiling_ratio{node=\"n2\",hca=\"mlx5_0\"} 0.975\n");
    assert_hca(2, 0, "[true, 392.0, \"" PORT_RATE "\", 235.2, 382.2, 0.975]");
    assert_hca(2, 1, "[true, 392.0, \"" PORT_RATE "\", 235.2, null, null]");
    assert_hca(2, 2, "[false, null, null, null, null, null]");
}

static void neither_a_slow_partner_nor_a_run_alone_moves_a_share(void **state)
{
    (void)state;
    measure((struct pair_record){.a = 0, .b = 1}, 196, 98);
    measure((struct pair_record){.a = 1, .b = 2, .retest = true}, 392, 392);
    measure((struct pair_record){.a = 0, .b = 2, .retest = true, .alone = true}, 392, 392);
    assert_hca(0, 0, "[true, 392.0, \"" PORT_RATE "\", 235.2, 98.0, 0.25]");
    assert_hca(1, 0, "[true, 392.0, \"" PORT_RATE "\", 235.2, 392.0, 1.0]");
}

static void a_share_is_rounded_down_and_a_small_one_keeps_a_digit(void **state)
{
    (void)state;
    measure((struct pair_record){.a = 0, .b = 1}, 235, 235);
    measure((struct pair_record){.a = 2, .b = 3}, 1.6, 1.6);
    assert_shows((struct report_style){0}, "floor 235; reached 0.4-59%\n");
}

static void share_a_link(size_t node, size_t bus)
{
    char *limit = xasprintf("PCIe link 0000:%02zx:00 (32 GT/s x16), shared by 2 rails", bus);

    for (size_t i = 0; i < RAILS; i++)
        set_ceiling(node, i, 220, limit, 132);
    free(limit);
}

static void limits_that_differ_only_in_their_address_share_a_line(void **state)
{
    (void)state;
    for (size_t node = 0; node < 4; node++)
        share_a_link(node, 12);
    assert_shows((struct report_style){0},
                 "\nceiling      220 Gb/s (PCIe link 0000:0c:00 (32 GT/s");
    share_a_link(4, 42);
    measure((struct pair_record){.a = 0, .b = 4}, 209, 209);
    assert_shows((struct report_style){0}, "\nceiling      220 Gb/s (PCIe link (32 GT/s x16), "
                                           "shared by 2 rails) on 10 HCAs, floor 132; reached\n"
                                           "             95%\n"
                                           "             392 Gb/s (" PORT_RATE
                                           ") on 2 HCAs, floor 235; no bandwidth was measured\n");
}

static void many_ceilings_take_two_lines_unless_all_is_asked_for(void **state)
{
    (void)state;
    for (size_t node = 1; node < NODES; node++)
        set_ceiling(node, 0, 20.0 * (double)node, "a bus", 10.0 * (double)node);
    measure((struct pair_record){.a = 1, .b = 5}, 15, 15);
    assert_shows(
        (struct report_style){0},
        "on 7 HCAs, floor 235; no bandwidth was measured\n"
        "             20-100 Gb/s (5 other limits) on 5 HCAs, floor 10-50; reached 15-75%\n");
    assert_shows((struct report_style){.verbose = true},
                 "\n             20 Gb/s (a bus) on 1 HCA, floor 10; reached 75%\n");
}

static void what_is_not_known_is_said_to_be_so(void **state)
{
    (void)state;
    for (size_t node = 0; node < NODES; node++) {
        set_ceiling(node, 0, NAN, NULL, NAN);
        set_ceiling(node, 1, 392, NULL, NAN);
    }
    measure((struct pair_record){.a = 0, .b = 1}, 100, 100);
    assert_shows((struct report_style){0},
                 "\nceiling      392 Gb/s on 6 HCAs, no floor; no bandwidth was measured\n"
                 "             unknown on 6 HCAs; reached 100 Gb/s\n");
    assert_hca(0, 0, "[true, null, null, null, 100.0, null]");
}

static void nodes_with_like_ports_share_a_block_that_says_which_would_be_tested(void **state)
{
    (void)state;
    set_status(1, 1, HCA_EXCLUDED, "under a standing exclusion");
    share_a_link(3, 12);
    share_a_link(4, 42);
    assert_shows(
        (struct report_style){.verbose = true},
        "\nPorts of n[0,2,5]: 2 of 3 would be tested\n"
        "  port    test  rail  Gb/s  ceiling  what sets it, or why the port is left out\n"
        "  mlx5_0  yes   east  400   392      " PORT_RATE "\n"
        "  mlx5_1  yes   west  400   392      " PORT_RATE "\n"
        "  mlx5_2  no    -     100   -        it serves the front end\n"
        "\nPorts of n1: 1 of 3 would be tested\n"
        "  port    test  rail  Gb/s  ceiling  what sets it, or why the port is left out\n"
        "  mlx5_0  yes   east  400   392      " PORT_RATE "\n"
        "  mlx5_1  no    west  400   392      under a standing exclusion\n"
        "  mlx5_2  no    -     100   -        it serves the front end\n"
        "\nPorts of n[3-4]: 2 of 3 would be tested\n"
        "  port    test  rail  Gb/s  ceiling  what sets it, or why the port is left out\n"
        "  mlx5_0  yes   east  400   220      PCIe link (32 GT/s x16), shared by 2 rails\n");
    share_a_link(4, 12);
    measure((struct pair_record){.a = 0, .b = 2}, 390, 390);
    assert_shows((struct report_style){.verbose = true},
                 "  220      PCIe link 0000:0c:00 (32 GT/s");
    assert_shows((struct report_style){.verbose = true}, "n[0,2,5]: 2 of 3 chosen for testing\n");
}

static void a_finding_has_its_cause_or_none(void **state)
{
    struct finding finding = {SEVERITY_FAULT, FINDING_SLOW, 0, NULL, NONE, "m", .advice = "a"};

    (void)state;
    store((struct record){RECORD_FINDING, .finding = &finding});
    finding.cause = CAUSE_GID_INDEX;
    store((struct record){RECORD_FINDING, .finding = &finding});
    assert_shows((struct report_style){FORMAT_JSON}, "\"cause\": null\n    },");
    assert_shows((struct report_style){FORMAT_JSON}, "\"cause\": \"gid-index\"\n    }\n");
    assert_shows((struct report_style){FORMAT_CSV}, ",gid-index\n");
}

#define FLEET_TEST(test) cmocka_unit_test_setup_teardown(test, enter, leave)

int main(void)
{
    const struct CMUnitTest tests[] = {
        FLEET_TEST(every_format_states_the_ceiling_the_floor_and_the_share),
        FLEET_TEST(neither_a_slow_partner_nor_a_run_alone_moves_a_share),
        FLEET_TEST(a_share_is_rounded_down_and_a_small_one_keeps_a_digit),
        FLEET_TEST(limits_that_differ_only_in_their_address_share_a_line),
        FLEET_TEST(many_ceilings_take_two_lines_unless_all_is_asked_for),
        FLEET_TEST(what_is_not_known_is_said_to_be_so),
        FLEET_TEST(nodes_with_like_ports_share_a_block_that_says_which_would_be_tested),
        FLEET_TEST(a_finding_has_its_cause_or_none),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
