#include <stdio.h>

#include "agent/discover/pci.h"
#include "tests/unit/discover/tree.h"

static void add_gpu(const char *pci, const char *bridges, int numa)
{
    tree_function(pci, (struct function_spec){bridges, 0x10de, 0x2330, 0x030200, numa});
}

static void add_nic(const char *name, const char *pci, const char *bridges, int numa)
{
    tree_function(pci, (struct function_spec){bridges, 0x15b3, 0x1021, 0x020000, numa});
    tree_hca(name, pci);
    tree_port(name, 1, "Ethernet");
}

static void gpus_are_told_from_consoles_and_switches(void **state)
{
    (void)state;
    tree_function("0000:01:00.0", (struct function_spec){NULL, 0x1a03, 0x2000, 0x030000});
    tree_function("0000:02:00.0", (struct function_spec){NULL, 0x1002, 0x515e, 0x030000});
    tree_function("0000:03:00.0", (struct function_spec){NULL, 0x10de, 0x22a3, 0x068000});
    tree_function("0000:09:00.0", (struct function_spec){NULL, 0x10de, 0x2684, 0x030000, 1});
    tree_function("0000:09:00.1", (struct function_spec){NULL, 0x10de, 0x22ba, 0x040300});
    tree_function("0000:0a:00.0", (struct function_spec){NULL, 0x1002, 0x74a1, 0x120000});
    tree_function("0000:0b:00.0", (struct function_spec){NULL, 0x1002, 0x740f, 0x038000});
    tree_discover();
    assert_int_equal(node.gpu_count, 3);
    assert_text(node.gpus[0].pci, "0000:09:00.0");
    assert_text(node.gpus[1].pci, "0000:0a:00.0");
    assert_text(node.gpus[2].pci, "0000:0b:00.0");
    assert_int_equal(node.gpus[0].numa, 1);
    assert_null(node.gpus[0].hca);
}

static void the_longest_shared_path_wins_and_then_the_numa_node(void **state)
{
    (void)state;
    add_nic("mlx5_0", "0000:05:00.0", "pci0000:00/0000:00:01.1", 0);
    add_nic("mlx5_1", "0000:0c:00.0", "pci0000:00/0000:00:01.0/0000:0a:00.0", 0);
    add_nic("mlx5_2", "0000:81:00.0", "pci0000:80/0000:80:01.0", 1);
    add_gpu("0000:0f:00.0", "pci0000:00/0000:00:01.0/0000:0a:00.0", 0);
    add_gpu("0000:10:00.0", "pci0000:00/0000:00:01.0/0000:0a:00.0", 0);
    add_gpu("0000:c1:00.0", "pci0000:c0/0000:c0:01.0", 1);
    tree_discover();
    assert_text(node.gpus[0].hca, "mlx5_1");
    assert_text(node.gpus[1].hca, "mlx5_1");
    assert_text(node.gpus[2].hca, "mlx5_2");
}

/* Each of four switches has two GPUs and two cards of two functions. */
static void eight_gpus_get_a_card_each_and_sixteen_hcas_a_gpu(void **state)
{
    char bridges[64], pci[32], name[32];

    (void)state;
    for (int i = 0; i < 16; i++) {
        snprintf(bridges, sizeof bridges, "pci0000:%d0/0000:%d0:01.0", i / 4, i / 4);
        snprintf(pci, sizeof pci, "0000:%d%d:00.%d", i / 4, 1 + i / 2 % 2, i % 2);
        snprintf(name, sizeof name, "mlx5_%d", i);
        add_nic(name, pci, bridges, i / 8);
        snprintf(pci, sizeof pci, "0000:%d%d:00.0", i / 4, 5 + i / 2 % 2);
        if (i % 2 == 0)
            add_gpu(pci, bridges, i / 8);
    }
    tree_discover();
    assert_int_equal(node.gpu_count, 8);
    for (size_t i = 0; i < 8; i++) {
        assert_text(node.gpus[i].hca, node.hcas[2 * i].name);
        assert_text(node.hcas[2 * i].gpu, node.gpus[i].pci);
        assert_text(node.hcas[2 * i + 1].gpu, node.gpus[i].pci);
    }
}

static void a_gpu_takes_the_front_end_only_if_there_is_no_other(void **state)
{
    (void)state;
    add_gpu("0000:0f:00.0", NULL, 0);
    tree_roce_card("mlx5_0", "0000:0c:00.0", "eth0");
    tree_route("eth0", false, 0);
    tree_discover();
    assert_text(node.gpus[0].hca, "mlx5_0");

    add_nic("mlx5_1", "0000:81:00.0", "pci0000:80", 1);
    tree_discover();
    assert_text(node.gpus[0].hca, "mlx5_1");
}

static void of_two_equally_near_hcas_a_gpu_takes_the_active_one(void **state)
{
    (void)state;
    add_gpu("0000:0f:00.0", NULL, 0);
    add_nic("mlx5_0", "0000:0c:00.0", NULL, 0);
    add_nic("mlx5_1", "0000:0c:00.1", NULL, 0);
    tree_file("1: DOWN", "class/infiniband/mlx5_0/ports/1/state");
    tree_discover();
    assert_text(node.gpus[0].hca, "mlx5_1");
}

static void cards_without_an_rdma_device_are_listed(void **state)
{
    (void)state;
    tree_roce_card("mlx5_0", "0000:0c:00.0", "eth0");
    tree_function("0000:0c:00.1", CONNECTX_6);
    tree_link("bus/pci/drivers/mlx5_core", "bus/pci/devices/0000:0c:00.1/driver");
    tree_function("0000:0c:00.2", (struct function_spec){NULL, 0x15b3, 0x101c, 0x020700});
    tree_link("bus/pci/devices/0000:0c:00.0", "bus/pci/devices/0000:0c:00.2/physfn");
    tree_function("0000:2a:00.0", (struct function_spec){NULL, 0x15b3, 0x020f, 0x058000});
    tree_function("0000:2b:00.0", (struct function_spec){NULL, 0x15b3, 0x1979, 0x060400});
    tree_function("0000:2c:00.0", (struct function_spec){NULL, 0x8086, 0x1521, 0x020000});
    tree_discover();
    assert_int_equal(node.bare_card_count, 2);
    assert_text(node.bare_cards[0].pci, "0000:0c:00.1");
    assert_text(node.bare_cards[0].driver, "mlx5_core");
    assert_false(node.bare_cards[0].flash_recovery || node.bare_cards[0].bonded);
    assert_text(node.bare_cards[1].pci, "0000:2a:00.0");
    assert_true(node.bare_cards[1].flash_recovery);
}

static void the_second_function_of_a_lag_rightly_has_no_rdma_device(void **state)
{
    (void)state;
    tree_roce_card("rocep12s0f0", "0000:0c:00.0", "eth0");
    tree_function("0000:0c:00.1", CONNECTX_6);
    tree_ethernet("eth1", "0000:0c:00.1");
    tree_function("0000:2a:00.0", CONNECTX_6);
    tree_ethernet("eth2", "0000:2a:00.0");
    tree_ethernet("bond0", NULL);
    for (int i = 0; i < 3; i++)
        tree_link("class/net/bond0", "class/net/eth%d/master", i);
    tree_roce_card("mlx5_bond_1", "0000:41:00.0", "eth3");
    tree_function("0000:41:00.1", CONNECTX_6);
    tree_discover();
    assert_int_equal(node.bare_card_count, 3);
    assert_true(node.bare_cards[0].bonded);
    assert_false(node.bare_cards[1].bonded);
    assert_true(node.bare_cards[2].bonded);
}

static void only_a_whole_pci_address_is_valid(void **state)
{
    const char *invalid[] = {NULL,
                             "",
                             "0c:00.0",
                             "0000:0c:00.8",
                             "0000:0c:20.0",
                             "0000:0C:00.0",
                             "0000:0c:00.0 ",
                             "-0000:0c:00.0",
                             "0000:0c:00.0/..",
                             "mlx5_0"};

    (void)state;
    assert_true(pci_address_is_valid("0000:0c:1f.7") && pci_address_is_valid("10000:e1:00.0"));
    for (size_t i = 0; i < COUNT_OF(invalid); i++)
        assert_false(pci_address_is_valid(invalid[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TREE_TEST(gpus_are_told_from_consoles_and_switches),
        TREE_TEST(the_longest_shared_path_wins_and_then_the_numa_node),
        TREE_TEST(eight_gpus_get_a_card_each_and_sixteen_hcas_a_gpu),
        TREE_TEST(a_gpu_takes_the_front_end_only_if_there_is_no_other),
        TREE_TEST(of_two_equally_near_hcas_a_gpu_takes_the_active_one),
        TREE_TEST(cards_without_an_rdma_device_are_listed),
        TREE_TEST(the_second_function_of_a_lag_rightly_has_no_rdma_device),
        TREE_TEST(only_a_whole_pci_address_is_valid),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
