#include <math.h>

#include "tests/unit/discover/tree.h"

static void every_attribute_of_a_card_is_read(void **state)
{
    const struct hca_facts *hca;
    const struct port_facts *port;

    (void)state;
    tree_function("0000:0c:00.0", CONNECTX_7);
    tree_hca("ibp12s0", "0000:0c:00.0");
    tree_infiniband_port("ibp12s0", 1, "0015:5dff:fd33:ff5f");
    tree_file("0x2a", "class/infiniband/ibp12s0/ports/1/lid");
    tree_file("0015:5dff:fe33:ff5f", "class/infiniband/ibp12s0/node_guid");
    tree_file("0015:5dff:fe33:ff00", "class/infiniband/ibp12s0/sys_image_guid");
    tree_file("28.39.1002", "class/infiniband/ibp12s0/fw_ver");
    tree_file("MT_0000000838", "class/infiniband/ibp12s0/board_id");
    tree_file("16.0 GT/s PCIe", "bus/pci/devices/0000:0c:00.0/current_link_speed");
    tree_file("32.0 GT/s PCIe", "bus/pci/devices/0000:0c:00.0/max_link_speed");
    tree_file("8", "bus/pci/devices/0000:0c:00.0/current_link_width");
    tree_file("16", "bus/pci/devices/0000:0c:00.0/max_link_width");
    tree_file("24.10-1.1.4", "module/mlx5_core/version");
    tree_link("module/mlx5_core", "bus/pci/drivers/mlx5_core/module");
    tree_link("bus/pci/drivers/mlx5_core", "bus/pci/devices/0000:0c:00.0/driver");
    tree_file("PowerEdge XE9680", "class/dmi/id/product_name");
    tree_discover();

    hca = found_hca("ibp12s0");
    assert_text(node.product, "PowerEdge XE9680");
    assert_text(hca->node_guid, "0015:5dff:fe33:ff5f");
    assert_text(hca->system_guid, "0015:5dff:fe33:ff00");
    assert_text(hca->firmware, "28.39.1002");
    assert_text(hca->board, "MT_0000000838");
    assert_text(hca->driver, "mlx5_core");
    assert_text(hca->driver_version, "24.10-1.1.4");
    assert_text(hca->pci, "0000:0c:00.0");
    assert_true(hca->pci_vendor == 0x15b3 && hca->pci_device == 0x1021 && hca->numa == 0);
    assert_true(hca->pcie_gts == 16 && hca->pcie_max_gts == 32);
    assert_true(hca->pcie_width == 8 && hca->pcie_max_width == 16);
    assert_false(hca->virtual_function || hca->management || hca->iwarp);
    port = found_port("ibp12s0", 1);
    assert_true(port->state == PORT_ACTIVE && port->link_layer == LINK_INFINIBAND);
    assert_true(port->gbps == 200 && port->lid == 42 && port->gid_index == 0);
    assert_text(port->physical_state, "LinkUp");
    assert_text(port->guid, "0015:5dff:fd33:ff5f");
    assert_text(port->subnet, "fe80::/64");
    assert_int_equal(port->gid_count, 1);
}

static void what_cannot_be_read_is_unknown(void **state)
{
    const struct hca_facts *hca;
    const struct port_facts *port;

    (void)state;
    tree_function("0000:0c:00.0", CONNECTX_7);
    tree_hca("mlx5_0", "0000:0c:00.0");
    tree_file("-1", "bus/pci/devices/0000:0c:00.0/numa_node");
    tree_file("Unknown", "bus/pci/devices/0000:0c:00.0/current_link_speed");
    tree_file("255", "bus/pci/devices/0000:0c:00.0/max_link_width");
    tree_file("", "class/infiniband/mlx5_0/fw_ver");
    tree_unreadable("class/infiniband/mlx5_0/ports/1/rate");
    tree_file("9: \xff\x1b[2J", "class/infiniband/mlx5_0/ports/1/state");
    tree_file("99999999999999999999", "class/infiniband/mlx5_0/ports/1/lid");
    tree_file("not a GID", "class/infiniband/mlx5_0/ports/1/gids/0");
    tree_folder("class/infiniband/mlx5_0/ports/junk");
    tree_link("devices/gone", "class/infiniband/mlx5_1");
    tree_discover();

    assert_int_equal(node.hca_count, 1);
    hca = found_hca("mlx5_0");
    assert_true(hca->numa == UNKNOWN && hca->pcie_max_width == UNKNOWN && isnan(hca->pcie_gts));
    assert_true(!hca->firmware && !hca->node_guid && !hca->driver && hca->port_count == 1);
    port = found_port("mlx5_0", 1);
    assert_true(port->state == PORT_STATE_UNKNOWN && port->link_layer == LINK_LAYER_UNREAD);
    assert_true(isnan(port->gbps) && port->lid == UNKNOWN && port->gid_index == UNKNOWN);
    assert_null(port->guid);
}

static void another_tree_gets_nothing_of_the_running_machine(void **state)
{
    (void)state;
    tree_ethernet("lo", NULL);
    discover_node(tree_root, &node);
    assert_true(!node.hostname && !node.kernel && !node.boot_id && !node.ofed);
    assert_int_equal(node.memlock_bytes, UNKNOWN);
    assert_strings(&found_netdev("lo")->addresses, "");
    assert_int_equal(node.hca_count, 0);
}

static void lockdown_is_any_mode_but_none(void **state)
{
    (void)state;
    tree_file("[none] integrity confidentiality", "kernel/security/lockdown");
    tree_discover();
    assert_false(node.lockdown);
    tree_file("none [integrity] confidentiality", "kernel/security/lockdown");
    tree_discover();
    assert_true(node.lockdown);
}

static void hcas_are_in_natural_order(void **state)
{
    (void)state;
    tree_hca("mlx5_10", NULL);
    tree_hca("mlx5_2", NULL);
    tree_hca("bnxt_re0", NULL);
    tree_discover();
    assert_text(node.hcas[0].name, "bnxt_re0");
    assert_text(node.hcas[1].name, "mlx5_2");
    assert_text(node.hcas[2].name, "mlx5_10");
}

static void efa_devices_with_a_zero_guid_are_all_listed(void **state)
{
    const char *names[] = {"rdmap16s27", "rdmap32s27"}, *pci[] = {"0000:10:1b.0", "0000:20:1b.0"};

    (void)state;
    for (size_t i = 0; i < 2; i++) {
        tree_function(pci[i], (struct function_spec){NULL, 0x1d0f, 0xefa1, 0x020000});
        tree_hca(names[i], pci[i]);
        tree_file("0000:0000:0000:0000", "class/infiniband/%s/node_guid", names[i]);
        tree_port(names[i], 1, "Unknown");
        tree_gid(names[i], 1, 0, "fe80::4b1:7ff:fe10:1", "IB/RoCE v1", NULL);
    }
    tree_discover();
    for (size_t i = 0; i < 2; i++) {
        assert_text(found_hca(names[i])->node_guid, "0000:0000:0000:0000");
        assert_text(found_hca(names[i])->pci, pci[i]);
        assert_int_equal(found_port(names[i], 1)->link_layer, LINK_OTHER);
        assert_int_equal(found_port(names[i], 1)->gid_index, UNKNOWN);
    }
}

static void virtual_functions_are_known_on_a_host_and_in_a_guest(void **state)
{
    (void)state;
    tree_function("0000:41:02.0", (struct function_spec){NULL, 0x14e4, 0x1806, 0x020000});
    tree_link("devices/pci0000:00/0000:41:00.0", "bus/pci/devices/0000:41:02.0/physfn");
    tree_hca("bnxt_re1", "0000:41:02.0");
    tree_function("b2c4:00:02.0", (struct function_spec){"pcib2c4:00", 0x15b3, 0x1018, 0x020700});
    tree_hca("mlx5_0", "b2c4:00:02.0");
    tree_discover();
    assert_true(found_hca("bnxt_re1")->virtual_function);
    assert_true(found_hca("mlx5_0")->virtual_function);
}

static void a_subfunction_has_the_address_of_its_function(void **state)
{
    (void)state;
    tree_function("0000:0c:00.0", CONNECTX_7);
    tree_hca("mlx5_4", "0000:0c:00.0/mlx5_core.sf.2");
    tree_discover();
    assert_text(found_hca("mlx5_4")->pci, "0000:0c:00.0");
    assert_int_equal(found_hca("mlx5_4")->pci_device, 0x1021);
}

static void a_multi_plane_card_has_four_ports_in_use(void **state)
{
    (void)state;
    tree_function("0000:0c:00.0", CONNECTX_7);
    tree_hca("roce_r0", "0000:0c:00.0");
    for (int port = 1; port <= 12; port++) {
        char name[] = {'p', (char)('0' + port / 3), '\0'};

        tree_port("roce_r0", port, "Ethernet");
        if (port % 3 != 0 || port == 12)
            tree_file("1: DOWN", "class/infiniband/roce_r0/ports/%d/state", port);
        if (port % 3 != 0)
            continue;
        tree_ethernet(name, "0000:0c:00.0");
        tree_gid("roce_r0", port, 0, "fe80::1", "RoCE v2", name);
    }
    tree_discover();
    assert_int_equal(node.hcas[0].port_count, 12);
    for (int i = 0; i < 12; i++) {
        assert_int_equal(node.hcas[0].ports[i].port, i + 1);
        assert_int_equal(node.hcas[0].ports[i].unused, (i + 1) % 3 != 0);
    }
    assert_attached("p4", NETDEV_ROCE, "roce_r0", 12);
}

static void the_down_port_of_a_dual_port_card_is_not_unused(void **state)
{
    (void)state;
    tree_roce_card("mlx4_0", "0000:0c:00.0", "eth0");
    tree_port("mlx4_0", 2, "Ethernet");
    tree_file("1: DOWN", "class/infiniband/mlx4_0/ports/2/state");
    tree_discover();
    assert_false(found_port("mlx4_0", 2)->unused);
}

static void add_connectx_7(const char *name, const char *pci, const char *vpd)
{
    tree_function(pci, CONNECTX_7);
    tree_hca(name, pci);
    tree_infiniband_port(name, 1, "cc40:f303:0027:f630");
    if (vpd)
        tree_file(vpd, "bus/pci/devices/%s/vpd", pci);
    else
        tree_unreadable("bus/pci/devices/%s/vpd", pci);
}

static void the_vpd_marks_a_function_that_manages_nvswitches(void **state)
{
    (void)state;
    add_connectx_7("mlx5_0", "0000:05:00.0", "\x82\x10VA\x20MLX:MODL=C7010Z:SMDL=SW_MNG");
    add_connectx_7("mlx5_1", "0000:18:00.0", "\x82\x10VA\x20MLX:MODL=CX755106A");
    tree_ipoib("ibp5s0f0", "0000:05:00.0", "0000:0000:0000:0001");
    tree_discover();
    assert_true(found_hca("mlx5_0")->management);
    assert_false(found_hca("mlx5_1")->management);
    assert_attached("ibp5s0f0", NETDEV_IPOIB, "mlx5_0", 1);
}

static void without_the_vpd_four_infiniband_functions_of_a_card_are_the_bridge(void **state)
{
    const char *pci[] = {"0000:05:00.0", "0000:05:00.1", "0000:05:00.2",
                         "0000:05:00.3", "0000:18:00.0", "0000:18:00.1"};
    const char *names[] = {"mlx5_0", "mlx5_1", "mlx5_2", "mlx5_3", "mlx5_4", "mlx5_5"};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(pci); i++)
        add_connectx_7(names[i], pci[i], NULL);
    tree_discover();
    for (size_t i = 0; i < COUNT_OF(pci); i++)
        assert_int_equal(found_hca(names[i])->management, i < 4);
}

static void add_xdr_card(const char *smi)
{
    tree_function("0000:0c:00.0", CONNECTX_7);
    tree_function("0000:0f:00.0", (struct function_spec){NULL, 0x10de, 0x2901, 0x030200});
    tree_hca("mlx5_0", "0000:0c:00.0");
    tree_hca(smi, "0000:0c:00.0");
    tree_infiniband_port("mlx5_0", 1, "b83f:d203:00a1:0031");
    for (int port = 1; port <= 4; port++)
        tree_infiniband_port(smi, port, "b83f:d203:00a1:0031");
    tree_ipoib("ib0", "0000:0c:00.0", "b83f:d203:00a1:0031");
}

static void assert_only_mlx5_0_carries_data(const char *smi)
{
    tree_discover();
    assert_true(found_hca(smi)->management);
    assert_false(found_hca("mlx5_0")->management);
    assert_attached("ib0", NETDEV_IPOIB, "mlx5_0", 1);
    assert_text(node.gpus[0].hca, "mlx5_0");
}

static void the_smi_device_of_an_xdr_card_carries_no_data(void **state)
{
    (void)state;
    add_xdr_card("smi1");
    assert_only_mlx5_0_carries_data("smi1");
}

static void an_smi_device_of_any_name_is_known_by_its_lack_of_verbs(void **state)
{
    (void)state;
    add_xdr_card("admin0");
    tree_file("mlx5_0", "class/infiniband_verbs/uverbs0/ibdev");
    assert_only_mlx5_0_carries_data("admin0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TREE_TEST(every_attribute_of_a_card_is_read),
        TREE_TEST(what_cannot_be_read_is_unknown),
        TREE_TEST(another_tree_gets_nothing_of_the_running_machine),
        TREE_TEST(lockdown_is_any_mode_but_none),
        TREE_TEST(hcas_are_in_natural_order),
        TREE_TEST(efa_devices_with_a_zero_guid_are_all_listed),
        TREE_TEST(virtual_functions_are_known_on_a_host_and_in_a_guest),
        TREE_TEST(a_subfunction_has_the_address_of_its_function),
        TREE_TEST(a_multi_plane_card_has_four_ports_in_use),
        TREE_TEST(the_down_port_of_a_dual_port_card_is_not_unused),
        TREE_TEST(the_vpd_marks_a_function_that_manages_nvswitches),
        TREE_TEST(without_the_vpd_four_infiniband_functions_of_a_card_are_the_bridge),
        TREE_TEST(the_smi_device_of_an_xdr_card_carries_no_data),
        TREE_TEST(an_smi_device_of_any_name_is_known_by_its_lack_of_verbs),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
