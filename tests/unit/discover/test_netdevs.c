#include <math.h>

#include "tests/unit/discover/tree.h"

#define GUID_1 "0015:5dff:fd33:ff5f"
#define GUID_2 "0015:5dff:fd33:ff60"
#define NO_GUID "0000:0000:0000:0000"

static void add_dual_port_card(const char *first_guid, const char *second_guid)
{
    tree_function("0000:0c:00.0", CONNECTX_6);
    tree_hca("mlx4_0", "0000:0c:00.0");
    tree_file("0015:5dff:fe33:ff5f", "class/infiniband/mlx4_0/node_guid");
    tree_infiniband_port("mlx4_0", 1, first_guid);
    tree_infiniband_port("mlx4_0", 2, second_guid);
}

static void ipoib_is_matched_by_port_guid_and_not_node_guid(void **state)
{
    (void)state;
    add_dual_port_card(GUID_1, GUID_2);
    tree_ipoib("ib0", NULL, GUID_1);
    tree_ipoib("fabric-b", NULL, GUID_2);
    tree_ipoib("stray", NULL, "0015:5dff:fe33:ff5f");
    tree_discover();
    assert_attached("ib0", NETDEV_IPOIB, "mlx4_0", 1);
    assert_attached("fabric-b", NETDEV_IPOIB, "mlx4_0", 2);
    assert_attached("stray", NETDEV_NONE, NULL, UNKNOWN);
}

static void zero_guids_match_nothing_so_the_device_and_dev_port_decide(void **state)
{
    (void)state;
    add_dual_port_card(NO_GUID, NO_GUID);
    tree_ipoib("ib1", "0000:0c:00.0", NO_GUID);
    tree_file("1", "class/net/ib1/dev_port");
    tree_ipoib("ib2", "0000:0c:00.0", NO_GUID);
    tree_remove("class/net/ib2/dev_port");
    tree_discover();
    assert_attached("ib1", NETDEV_IPOIB, "mlx4_0", 2);
    assert_attached("ib2", NETDEV_IPOIB, "mlx4_0", UNKNOWN);
    assert_text(found_port("mlx4_0", 1)->guid, NO_GUID);
    assert_int_equal(found_port("mlx4_0", 1)->gid_index, UNKNOWN);
}

static void a_partition_is_on_the_port_of_its_parent(void **state)
{
    (void)state;
    add_dual_port_card(GUID_1, GUID_2);
    tree_ipoib("ib1", "0000:0c:00.0", GUID_2);
    tree_ipoib("ib1.8001", NULL, GUID_2);
    tree_ipoib("ib1.8002", NULL, NO_GUID);
    tree_file("ib1", "class/net/ib1.8002/parent");
    tree_discover();
    assert_attached("ib1.8001", NETDEV_IPOIB, "mlx4_0", 2);
    assert_attached("ib1.8002", NETDEV_IPOIB, "mlx4_0", 2);
    assert_strings(&found_port("mlx4_0", 2)->netdevs, "ib1 ib1.8001 ib1.8002");
    assert_strings(&found_port("mlx4_0", 1)->netdevs, "");
}

static void a_vlan_is_found_in_the_gid_table_by_its_whole_name(void **state)
{
    (void)state;
    tree_roce_card("mlx5_0", "0000:0c:00.0", "eth10");
    tree_ethernet("eth10.100", NULL);
    tree_gid("mlx5_0", 1, 3, "198.18.1.1", "RoCE v2", "eth10.100");
    tree_ethernet("eth1", NULL);
    tree_discover();
    assert_attached("eth10.100", NETDEV_ROCE, "mlx5_0", 1);
    assert_attached("eth1", NETDEV_NONE, NULL, UNKNOWN);
    assert_strings(&found_port("mlx5_0", 1)->netdevs, "eth10 eth10.100");
}

static void a_bond_over_two_cards_leaves_both_hcas(void **state)
{
    (void)state;
    tree_roce_card("mlx5_0", "0000:0c:00.0", "eth0");
    tree_roce_card("mlx5_1", "0000:2a:00.0", "eth1");
    tree_ethernet("bond0", NULL);
    tree_file("bond0", "class/net/bonding_masters");
    tree_gid("mlx5_1", 1, 3, "198.18.1.1", "RoCE v2", "bond0");
    tree_discover();
    assert_int_equal(node.netdev_count, 3);
    assert_int_equal(node.hca_count, 2);
    assert_attached("eth0", NETDEV_ROCE, "mlx5_0", 1);
    assert_attached("eth1", NETDEV_ROCE, "mlx5_1", 1);
    assert_attached("bond0", NETDEV_ROCE, "mlx5_1", 1);
}

static void iwarp_is_told_from_roce(void **state)
{
    (void)state;
    tree_function("0000:3b:00.0", (struct function_spec){NULL, 0x8086, 0x1592, 0x020000});
    tree_hca("irdma0", "0000:3b:00.0");
    tree_file("4: RNIC", "class/infiniband/irdma0/node_type");
    tree_port("irdma0", 1, "Ethernet");
    tree_gid("irdma0", 1, 0, "b496:9112:3456::", "IB/RoCE v1", "ens1");
    tree_ethernet("ens1", NULL);
    tree_address("ens1", "198.18.4.9", 24);
    tree_discover();
    assert_attached("ens1", NETDEV_IWARP, "irdma0", 1);
    assert_int_equal(found_port("irdma0", 1)->gids[0].type, GID_IWARP);
    assert_text(found_port("irdma0", 1)->subnet, "198.18.4.0/24");
    assert_null(found_port("irdma0", 1)->guid);
}

static void soft_roce_without_gids_is_found_by_its_parent(void **state)
{
    (void)state;
    tree_hca("rxe0", NULL);
    tree_port("rxe0", 1, "Ethernet");
    tree_file("2.5 Gb/sec (1X SDR)", "class/infiniband/rxe0/ports/1/rate");
    tree_file("eth1", "class/infiniband/rxe0/parent");
    tree_ethernet("eth0", NULL);
    tree_ethernet("eth1", NULL);
    tree_discover();
    assert_attached("eth0", NETDEV_NONE, NULL, UNKNOWN);
    assert_attached("eth1", NETDEV_ROCE, "rxe0", 1);
    assert_true(found_port("rxe0", 1)->gbps == 2.5);
    assert_null(found_hca("rxe0")->pci);
}

static void an_interface_has_its_speed_state_and_addresses(void **state)
{
    (void)state;
    tree_ethernet("eth0", NULL);
    tree_file("50000", "class/net/eth0/speed");
    tree_file("9000", "class/net/eth0/mtu");
    tree_file("b8:3f:d2:a1:00:31", "class/net/eth0/address");
    tree_address("eth0", "198.18.0.3", 24);
    tree_address("eth0", "fe80::1", 64);
    tree_address("eth0", "fd00::3", 64);
    tree_ethernet("eth1", NULL);
    tree_file("-1", "class/net/eth1/speed");
    tree_file("down", "class/net/eth1/operstate");
    tree_file("0x1003", "class/net/eth1/flags");
    tree_ethernet("lo", NULL);
    tree_file("unknown", "class/net/lo/operstate");
    tree_file("0x9", "class/net/lo/flags");
    tree_discover();
    assert_true(found_netdev("eth0")->gbps == 50 && found_netdev("eth0")->mtu == 9000);
    assert_text(found_netdev("eth0")->mac, "b8:3f:d2:a1:00:31");
    assert_strings(&found_netdev("eth0")->addresses, "198.18.0.3/24 fd00::3/64");
    assert_true(found_netdev("eth0")->up && found_netdev("lo")->up);
    assert_true(!found_netdev("eth1")->up && isnan(found_netdev("eth1")->gbps));
}

static void the_front_end_is_found_under_a_bridge_a_vlan_and_a_bond(void **state)
{
    (void)state;
    tree_roce_card("mlx5_0", "0000:0c:00.0", "eth0");
    tree_roce_card("mlx5_1", "0000:2a:00.0", "eth1");
    tree_roce_card("mlx5_2", "0000:41:00.0", "rdma0");
    tree_ethernet("br0", NULL);
    tree_ethernet("bond0.7", NULL);
    tree_ethernet("bond0", NULL);
    tree_stack("br0", "bond0.7");
    tree_stack("bond0.7", "bond0");
    tree_stack("bond0", "eth0");
    tree_stack("bond0", "eth1");
    tree_route("br0", false, 0);
    tree_discover();
    assert_true(found_port("mlx5_0", 1)->front_end && found_port("mlx5_1", 1)->front_end);
    assert_false(found_port("mlx5_2", 1)->front_end);
    assert_true(found_netdev("br0")->default_route);
    assert_false(found_netdev("eth0")->default_route);
}

static void azure_s_ethernet_function_is_the_front_end(void **state)
{
    (void)state;
    tree_roce_card("mlx5_1", "b2c4:00:02.0", "enP45764s1");
    tree_ethernet("eth0", NULL);
    tree_stack("eth0", "enP45764s1");
    tree_function("0101:00:00.0", CONNECTX_6);
    tree_hca("mlx5_0", "0101:00:00.0");
    tree_infiniband_port("mlx5_0", 1, GUID_1);
    tree_route("eth0", false, 100);
    tree_discover();
    assert_true(found_port("mlx5_1", 1)->front_end);
    assert_int_equal(found_port("mlx5_1", 1)->link_layer, LINK_ETHERNET);
    assert_false(found_port("mlx5_0", 1)->front_end);
    assert_int_equal(found_port("mlx5_0", 1)->link_layer, LINK_INFINIBAND);
}

static void only_the_best_default_route_counts(void **state)
{
    (void)state;
    tree_roce_card("mlx5_0", "0000:0c:00.0", "rdma0");
    tree_roce_card("mlx5_1", "0000:2a:00.0", "eth0");
    tree_route("rdma0", true, 1);
    tree_discover();
    assert_true(found_port("mlx5_0", 1)->front_end);

    tree_route("rdma0", false, 2000);
    tree_route("eth0", false, 100);
    tree_route("rdma0", false, 100);
    tree_route("rdma0", true, 0);
    tree_discover();
    assert_false(found_port("mlx5_0", 1)->front_end);
    assert_true(found_port("mlx5_1", 1)->front_end);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TREE_TEST(ipoib_is_matched_by_port_guid_and_not_node_guid),
        TREE_TEST(zero_guids_match_nothing_so_the_device_and_dev_port_decide),
        TREE_TEST(a_partition_is_on_the_port_of_its_parent),
        TREE_TEST(a_vlan_is_found_in_the_gid_table_by_its_whole_name),
        TREE_TEST(a_bond_over_two_cards_leaves_both_hcas),
        TREE_TEST(iwarp_is_told_from_roce),
        TREE_TEST(soft_roce_without_gids_is_found_by_its_parent),
        TREE_TEST(an_interface_has_its_speed_state_and_addresses),
        TREE_TEST(the_front_end_is_found_under_a_bridge_a_vlan_and_a_bond),
        TREE_TEST(azure_s_ethernet_function_is_the_front_end),
        TREE_TEST(only_the_best_default_route_counts),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
