#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "history/baseline.h"
#include "tests/unit/unit.h"

/* Quotes are written as apostrophes. */
#define NODE(id, status, memlock, gpus, mtu, bits, pcie)                                           \
    "{'id': '" id "', 'status': '" status "', 'memlock': '" memlock "', 'gpus': [" gpus "],"       \
    " 'hcas': [{'name': 'mlx5_1', 'port': 1, 'rail': 'mlx5_1', 'state': 'ACTIVE',"                 \
    "  'status': 'good', 'gbps': 200}], 'devices': [{'name': 'mlx5_1', 'pcie_gbps': " pcie "}],"   \
    " 'netdevs': [{'name': 'eth0', 'kind': 'none', 'default_route': true, 'mtu': 9000,"            \
    "  'addresses': ['198.18.0.1/20']}, {'name': 'rdma0', 'kind': 'roce', 'hca': 'mlx5_1',"        \
    "  'port': 1, 'mtu': " mtu ", 'addresses': ['198.19.0.1/" bits "']}]}"
#define GPU "{'pci': '0000:0f:00.0'}"
#define WELL_EQUIPPED NODE("a", "good", "unlimited", GPU "," GPU, "4220", "16", "217")

static struct baseline read_nodes(const char *nodes)
{
    char *text = xasprintf("{'campaign': {'id': 7}, 'nodes': [%s]}", nodes), *path;
    int fd = memfd_create("report", 0);
    struct baseline baseline = {0};
    struct error err;

    for (char *at = text; (at = strchr(at, '\''));)
        *at = '"';
    assert_true(dprintf(fd, "%s", text) > 0);
    path = xasprintf("/proc/self/fd/%d", fd);
    if (baseline_read(path, &baseline, &err) < 0)
        fail_msg("%s", err.text);
    close(fd);
    free(path);
    free(text);
    return baseline;
}

static void only_good_nodes_give_their_facts(void **state)
{
    struct baseline b =
        read_nodes(WELL_EQUIPPED "," NODE("b", "bad", "65536", "", "1500", "24", "54"));

    (void)state;
    assert_int_equal(b.memlock_bytes, INT64_MAX);
    assert_int_equal(b.gpus, 2);
    assert_int_equal(b.rail_count, 1);
    assert_int_equal(b.rails[0].mtu, 4220);
    assert_int_equal(b.rails[0].prefix_bits, 16);
    assert_true(b.rails[0].pcie_gbps == 217);
    assert_int_equal(b.primary.mtu, 9000);
    assert_int_equal(b.primary.prefix_bits, 20);
    baseline_free(&b);
}

static void a_partner_was_not_judged_and_lowers_no_demand(void **state)
{
    struct baseline b =
        read_nodes(WELL_EQUIPPED ", {'id': 'b', 'status': 'good', 'partner': true,"
                                 " 'hcas': [{'rail': 'mlx5_1', 'state': 'ACTIVE', 'gbps': 100}]}");

    (void)state;
    assert_int_equal(b.gpus, 2);
    assert_true(b.rails[0].link_gbps == 200 && b.rails[0].mtu == 4220);
    baseline_free(&b);
}

static void where_good_nodes_differ_each_would_pass(void **state)
{
    struct baseline b =
        read_nodes(WELL_EQUIPPED "," NODE("b", "good", "65536", GPU, "4200", "24", "108"));

    (void)state;
    assert_int_equal(b.memlock_bytes, 65536);
    assert_int_equal(b.gpus, 1);
    assert_int_equal(b.rails[0].mtu, 4200);
    assert_int_equal(b.rails[0].prefix_bits, 0);
    assert_true(b.rails[0].pcie_gbps == 108);
    baseline_free(&b);
}

static void a_report_without_these_facts_demands_none(void **state)
{
    struct baseline b = read_nodes("{'id': 'a', 'status': 'good', 'hcas': [{'name': 'mlx5_1',"
                                   " 'rail': 'mlx5_1', 'state': 'ACTIVE', 'status': 'good'}]}");

    (void)state;
    assert_int_equal(b.rail_count, 1);
    assert_true(!b.memlock_bytes && !b.gpus && !b.primary.mtu && !b.primary.prefix_bits);
    assert_true(!b.rails[0].mtu && !b.rails[0].prefix_bits && b.rails[0].pcie_gbps == 0);
    baseline_free(&b);
}

static void an_earlier_release_s_unused_port_may_be_no_rail(void **state)
{
#define PORTS                                                                                      \
    "'status': 'good', 'hcas': [{'rail': 'mlx5_1', 'state': 'ACTIVE', 'status': 'good'}, "         \
    "{'rail': 'mlx5_2', 'state': 'ACTIVE', 'status': 'unused'}]"
    struct baseline earlier = read_nodes("{" PORTS "}");
    struct baseline today = read_nodes("{'image': {'settings': {}}, " PORTS "}");

    (void)state;
    assert_int_equal(earlier.rail_count, 1);
    assert_int_equal(today.rail_count, 2);
    baseline_free(&earlier);
    baseline_free(&today);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_good_nodes_give_their_facts),
        cmocka_unit_test(a_partner_was_not_judged_and_lowers_no_demand),
        cmocka_unit_test(where_good_nodes_differ_each_would_pass),
        cmocka_unit_test(a_report_without_these_facts_demands_none),
        cmocka_unit_test(an_earlier_release_s_unused_port_may_be_no_rail),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
