/* What sets a port's speed: its interfaces, its PCIe links, and the site's settings. */
#include "agent/discover/host.h"
#include "tests/unit/discover/tree.h"

static void set_speed(const char *netdev, const char *mbps, const char *state)
{
    tree_file(mbps, "class/net/%s/speed", netdev);
    tree_file(state, "class/net/%s/operstate", netdev);
}

static void an_ethernet_port_has_the_speed_of_its_interface(void **state)
{
    (void)state;
    tree_roce_card("bnxt_re0", "0000:0c:00.0", "eth0");
    tree_file("100 Gb/sec (4X EDR)", "class/infiniband/bnxt_re0/ports/1/rate");
    set_speed("eth0", "400000", "up");
    tree_discover();
    assert_int_equal((int)found_port("bnxt_re0", 1)->gbps, 400);

    set_speed("eth0", "-1", "up");
    tree_discover();
    assert_int_equal((int)found_port("bnxt_re0", 1)->gbps, 100);
}

/* `second` is the HCA of the second member, or NULL in a LAG. */
static void add_bond(const char *second)
{
    tree_roce_card("mlx5_0", "0000:0c:00.0", "eth0");
    if (second) {
        tree_roce_card(second, "0000:0c:00.1", "eth1");
    } else {
        tree_function("0000:0c:00.1", CONNECTX_6);
        tree_ethernet("eth1", "0000:0c:00.1");
    }
    tree_ethernet("bond0", NULL);
    tree_gid("mlx5_0", 1, 0, "fe80::1", "RoCE v2", "bond0");
    tree_gid("mlx5_0", 1, 3, "198.18.1.1", "RoCE v2", "bond0");
    set_speed("bond0", "400000", "up");
    for (int i = 0; i < 2; i++) {
        tree_stack("bond0", i ? "eth1" : "eth0");
        tree_link("class/net/bond0", "class/net/eth%d/master", i);
        set_speed(i ? "eth1" : "eth0", "200000", "up");
    }
}

static void a_lag_has_the_sum_of_the_members_that_carry_traffic(void **state)
{
    (void)state;
    add_bond(NULL);
    tree_discover();
    assert_int_equal((int)found_port("mlx5_0", 1)->gbps, 400);
    assert_int_equal((int)found_netdev("bond0")->link_gbps, 200);

    tree_file("active-backup 1", "class/net/bond0/bonding/mode");
    tree_discover();
    assert_int_equal((int)found_port("mlx5_0", 1)->gbps, 200);

    tree_file("802.3ad 4", "class/net/bond0/bonding/mode");
    set_speed("eth1", "-1", "down");
    tree_discover();
    assert_int_equal((int)found_port("mlx5_0", 1)->gbps, 200);
    assert_int_equal(found_port("mlx5_0", 1)->member_count, 2);
    assert_false(found_port("mlx5_0", 1)->members[1].up);
}

static void every_member_of_a_lag_is_an_rdma_interface(void **state)
{
    (void)state;
    add_bond(NULL);
    tree_file("802.3ad 4", "class/net/bond0/bonding/mode");
    tree_function("0000:2a:00.0", (struct function_spec){NULL, 0x8086, 0x1572, 0x020000});
    tree_ethernet("other0", "0000:2a:00.0");
    tree_link("class/net/bond0", "class/net/other0/master");
    tree_discover();
    assert_attached("bond0", NETDEV_ROCE, "mlx5_0", 1);
    assert_attached("eth0", NETDEV_ROCE, "mlx5_0", 1);
    assert_attached("eth1", NETDEV_ROCE, "mlx5_0", 1);
    assert_false(found_netdev("other0")->rdma);
}

static void a_bond_over_two_hcas_is_no_lag(void **state)
{
    (void)state;
    add_bond("mlx5_1");
    tree_discover();
    assert_int_equal((int)found_port("mlx5_0", 1)->gbps, 200);
    assert_int_equal(found_port("mlx5_0", 1)->member_count, 0);
}

static void a_lag_counts_the_errors_of_all_its_cables(void **state)
{
    struct counters counters;

    (void)state;
    add_bond(NULL);
    tree_file("3", "class/net/eth0/statistics/rx_crc_errors");
    tree_file("4", "class/net/eth1/statistics/rx_crc_errors");
    discover_counters(tree_root, "mlx5_0", 1, &counters);
    assert_int_equal(counters_value(&counters, "rx_crc_errors"), 7);
    schema_free(&counters_schema, &counters);
}

static void set_link(const char *pci, const char *now, const char *most)
{
    tree_file(now, "bus/pci/devices/%s/current_link_speed", pci);
    tree_file(most, "bus/pci/devices/%s/max_link_speed", pci);
    tree_file("16", "bus/pci/devices/%s/current_link_width", pci);
    tree_file("16", "bus/pci/devices/%s/max_link_width", pci);
}

static void a_virtual_function_has_its_parent_s_link_at_the_best_of_both_ends(void **state)
{
    struct function_spec card = {"pci0000:00/0000:00:01.0", 0x15b3, 0x1021, 0x020000};
    const struct pcie_link_facts *link;

    (void)state;
    tree_function("0000:00:01.0", (struct function_spec){NULL, 0x8086, 0x352a, 0x060400});
    tree_function("0000:0c:00.0", card);
    tree_function("0000:0c:00.2", card);
    tree_link("bus/pci/devices/0000:0c:00.0", "bus/pci/devices/0000:0c:00.2/physfn");
    tree_hca("mlx5_9", "0000:0c:00.2");
    set_link("0000:00:01.0", "8.0 GT/s PCIe", "16.0 GT/s PCIe");
    set_link("0000:0c:00.0", "8.0 GT/s PCIe", "32.0 GT/s PCIe");
    tree_discover();
    assert_text(found_hca("mlx5_9")->physical_function, "0000:0c:00.0");
    assert_int_equal(found_hca("mlx5_9")->pcie_path_count, 1);
    link = found_hca("mlx5_9")->pcie_path;
    assert_text(link->bridge, "0000:00:01.0");
    assert_int_equal((int)link->gts, 8);
    assert_int_equal((int)link->max_gts, 16);
}

static void the_first_setting_of_nccl_conf_counts(void **state)
{
    struct nccl_facts facts = {UNKNOWN, UNKNOWN, UNKNOWN};

    (void)state;
    nccl_conf_parse("#NCCL_IB_TC=1\nNCCL_IB_SL=\n3\nNCCL_IB_TC=0x29\r\nNCCL_IB_TC=7\n"
                    "NCCL_IB_GID_INDEX=-1",
                    &facts);
    assert_int_equal(facts.tos, 41);
    assert_int_equal(facts.sl, UNKNOWN);
    assert_int_equal(facts.gid_index, UNKNOWN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TREE_TEST(an_ethernet_port_has_the_speed_of_its_interface),
        TREE_TEST(a_lag_has_the_sum_of_the_members_that_carry_traffic),
        TREE_TEST(every_member_of_a_lag_is_an_rdma_interface),
        TREE_TEST(a_bond_over_two_hcas_is_no_lag),
        TREE_TEST(a_lag_counts_the_errors_of_all_its_cables),
        TREE_TEST(a_virtual_function_has_its_parent_s_link_at_the_best_of_both_ends),
        cmocka_unit_test(the_first_setting_of_nccl_conf_counts),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
