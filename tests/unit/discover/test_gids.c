#include "tests/unit/discover/tree.h"

#define V1 "IB/RoCE v1"
#define V2 "RoCE v2"

static void assert_ranking(const char *hca, const char *expected)
{
    const struct port_facts *port = found_port(hca, 1);
    struct strings indexes = {0};

    for (size_t i = 0; i < port->gid_count; i++)
        strings_addf(&indexes, "%d", port->gids[i].index);
    assert_strings(&indexes, expected);
    assert_int_equal(port->gid_index, port->gids[0].index);
    strings_free(&indexes);
}

static void empty_slots_are_passed_over(void **state)
{
    (void)state;
    tree_roce_card("mlx5_0", "0000:0c:00.0", "net1");
    for (int i = 0; i < 4; i++)
        tree_gid("mlx5_0", 1, i, NULL, NULL, NULL);
    tree_gid("mlx5_0", 1, 4, "fe80::ba3f:d2ff:fea1:31", V1, "net1");
    tree_gid("mlx5_0", 1, 5, "fe80::ba3f:d2ff:fea1:31", V2, "net1");
    tree_gid("mlx5_0", 1, 6, "198.18.1.77", V1, "net1");
    tree_gid("mlx5_0", 1, 7, "198.18.1.77", V2, "net1");
    tree_gid("mlx5_0", 1, 8, "fe80::", NULL, NULL);
    tree_address("net1", "198.19.0.1", 16);
    tree_address("net1", "198.18.1.77", 27);
    tree_discover();
    assert_ranking("mlx5_0", "7 6 5 4");
    assert_text(found_port("mlx5_0", 1)->gids[0].gid, "::ffff:198.18.1.77");
    assert_text(found_port("mlx5_0", 1)->gids[0].netdev, "net1");
    assert_int_equal(found_port("mlx5_0", 1)->gids[0].type, GID_ROCE_V2);
    assert_text(found_port("mlx5_0", 1)->subnet, "198.18.1.64/27");
    assert_text(found_port("mlx5_0", 1)->guid, "ba3f:d2ff:fea1:0031");
}

static void an_overlay_is_the_last_resort(void **state)
{
    (void)state;
    tree_roce_card("mlx5_bond_0", "0000:0c:00.0", "bond1");
    tree_ethernet("flannel.1", NULL);
    tree_file("DEVTYPE=vxlan\nINTERFACE=flannel.1", "class/net/flannel.1/uevent");
    tree_gid("mlx5_bond_0", 1, 2, "198.18.1.1", V1, "flannel.1");
    tree_gid("mlx5_bond_0", 1, 3, "198.18.1.1", V2, "flannel.1");
    tree_gid("mlx5_bond_0", 1, 4, "198.18.1.1", V1, "bond1");
    tree_gid("mlx5_bond_0", 1, 5, "198.18.1.1", V2, "bond1");
    tree_discover();
    assert_ranking("mlx5_bond_0", "5 4 1 0 3 2");
}

static void ipv4_comes_before_ipv6_and_both_before_link_local(void **state)
{
    (void)state;
    tree_roce_card("mlx5_0", "0000:0c:00.0", "eth0");
    tree_gid("mlx5_0", 1, 2, "169.254.3.3", V2, "eth0");
    tree_gid("mlx5_0", 1, 3, "fd00:1::5", V2, "eth0");
    tree_gid("mlx5_0", 1, 200, "198.18.1.1", V2, "eth0");
    tree_discover();
    assert_ranking("mlx5_0", "200 3 2 1 0");
}

static void an_ipv6_only_fabric_has_an_ipv6_subnet(void **state)
{
    (void)state;
    tree_roce_card("mlx5_0", "0000:0c:00.0", "eth0");
    tree_gid("mlx5_0", 1, 3, "fd00:1:2:3ff::5", V2, "eth0");
    tree_address("eth0", "fe80::ba3f:d2ff:fea1:31", 64);
    tree_address("eth0", "fd00:1:2:3ff::5", 60);
    tree_discover();
    assert_ranking("mlx5_0", "3 1 0");
    assert_text(found_port("mlx5_0", 1)->subnet, "fd00:1:2:3f0::/60");
    assert_strings(&found_netdev("eth0")->addresses, "fd00:1:2:3ff::5/60");
}

static void a_link_local_gid_has_no_subnet(void **state)
{
    (void)state;
    tree_roce_card("mlx5_0", "0000:0c:00.0", "eth0");
    tree_address("eth0", "fe80::ba3f:d2ff:fea1:31", 64);
    tree_discover();
    assert_ranking("mlx5_0", "1 0");
    assert_null(found_port("mlx5_0", 1)->subnet);
}

static void the_address_of_another_namespace_comes_after_our_own(void **state)
{
    (void)state;
    tree_roce_card("mlx5_0", "0000:0c:00.0", "eth0");
    tree_gid("mlx5_0", 1, 3, "198.18.9.9", V2, "pod-macvlan");
    tree_gid("mlx5_0", 1, 5, "198.18.1.1", V2, "eth0");
    tree_discover();
    assert_ranking("mlx5_0", "5 3 1 0");
}

static void a_port_with_an_empty_table_has_no_gid_and_no_guid(void **state)
{
    (void)state;
    tree_roce_card("mlx5_0", "0000:0c:00.0", "eth0");
    tree_gid("mlx5_0", 1, 0, NULL, NULL, NULL);
    tree_gid("mlx5_0", 1, 1, NULL, NULL, NULL);
    tree_discover();
    assert_int_equal(found_port("mlx5_0", 1)->gid_index, UNKNOWN);
    assert_int_equal(found_port("mlx5_0", 1)->gid_count, 0);
    assert_null(found_port("mlx5_0", 1)->guid);
    assert_attached("eth0", NETDEV_ROCE, "mlx5_0", 1);
}

static void infiniband_has_the_subnet_manager_s_prefix(void **state)
{
    (void)state;
    tree_hca("mlx5_0", NULL);
    tree_port("mlx5_0", 1, "InfiniBand");
    tree_gid("mlx5_0", 1, 0, "fec0:0:0:7:b83f:d203:a1:31", V1, NULL);
    tree_discover();
    assert_text(found_port("mlx5_0", 1)->subnet, "fec0:0:0:7::/64");
    assert_int_equal(found_port("mlx5_0", 1)->gids[0].type, GID_INFINIBAND);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TREE_TEST(empty_slots_are_passed_over),
        TREE_TEST(an_overlay_is_the_last_resort),
        TREE_TEST(ipv4_comes_before_ipv6_and_both_before_link_local),
        TREE_TEST(an_ipv6_only_fabric_has_an_ipv6_subnet),
        TREE_TEST(a_link_local_gid_has_no_subnet),
        TREE_TEST(the_address_of_another_namespace_comes_after_our_own),
        TREE_TEST(a_port_with_an_empty_table_has_no_gid_and_no_guid),
        TREE_TEST(infiniband_has_the_subnet_manager_s_prefix),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
