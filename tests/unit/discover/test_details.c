/* PCIe links and errors, serial numbers, ARP settings and GPUDirect. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "agent/discover/details.h"
#include "tests/unit/discover/tree.h"

#define UPSTREAM "0000:01:00.0"
#define SWITCH "pci0000:00/0000:00:01.0/" UPSTREAM
#define NIC_PORT "0000:02:00.0"
#define GPU_PORT "0000:02:01.0"
#define NIC "0000:0c:00.0"
#define GPU "0000:0f:00.0"

static void put_bytes(const char *pci, const char *name, const void *bytes, size_t length)
{
    char *path = xasprintf("%s/bus/pci/devices/%s/%s", tree_root, pci, name);
    FILE *file = fopen(path, "w");

    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, length, file), length);
    assert_int_equal(fclose(file), 0);
    free(path);
}

static void set_link(const char *pci, const char *speed, const char *width)
{
    tree_file(speed, "bus/pci/devices/%s/current_link_speed", pci);
    tree_file(width, "bus/pci/devices/%s/current_link_width", pci);
}

static void add_nic(const char *name, const char *pci, const char *bridges)
{
    tree_function(pci, (struct function_spec){bridges, 0x15b3, 0x1021, 0x020000});
    tree_hca(name, pci);
    set_link(pci, "16.0 GT/s PCIe", "16");
}

static void add_switch_with_gpu_and_nic(void)
{
    tree_function(UPSTREAM, (struct function_spec){"pci0000:00/0000:00:01.0"});
    tree_function(NIC_PORT, (struct function_spec){SWITCH});
    tree_function(GPU_PORT, (struct function_spec){SWITCH});
    tree_function(GPU, (struct function_spec){SWITCH "/" GPU_PORT, 0x10de, 0x2330, 0x030200});
    add_nic("mlx5_0", NIC, SWITCH "/" NIC_PORT);
}

static void discover_details(void)
{
    struct root_files root_files = {0};

    tree_discover();
    details_read(tree_root, &root_files, &node);
    root_files_free(&root_files);
}

static void assert_link(const char *hca, const char *link, int gbps)
{
    assert_text(found_hca(hca)->pcie_link, link);
    assert_int_equal((int)found_hca(hca)->pcie_gbps, gbps);
}

static void cards_share_the_narrowest_link_of_their_path(void **state)
{
    (void)state;
    add_switch_with_gpu_and_nic();
    add_nic("mlx5_1", "0000:0c:00.1", SWITCH "/" NIC_PORT);
    add_nic("mlx5_2", "0000:0d:00.0", SWITCH "/0000:02:02.0");
    tree_hca("rxe0", NULL);
    set_link(UPSTREAM, "32.0 GT/s PCIe", "16");
    tree_discover();
    assert_link("mlx5_0", "0000:0c:00", 216);
    assert_link("mlx5_1", "0000:0c:00", 216);
    assert_link("mlx5_2", "0000:0d:00", 216);
    assert_null(found_hca("rxe0")->pcie_link);
    assert_true(isnan(found_hca("rxe0")->pcie_gbps));

    set_link(UPSTREAM, "16.0 GT/s PCIe", "16");
    tree_discover();
    assert_link("mlx5_0", "0000:01:00", 216);
    assert_link("mlx5_2", "0000:01:00", 216);
    assert_text(found_hca("mlx5_2")->pcie_own_link, "0000:0d:00");

    set_link(UPSTREAM, "2.5 GT/s PCIe", "1");
    tree_discover();
    assert_link("mlx5_0", "0000:01:00", 1);
    tree_file("cpu:type:x86,ven0000:feature:,0000,009F", "devices/system/cpu/modalias");
    tree_discover();
    assert_link("mlx5_0", "0000:0c:00", 216);
}

static void error_totals_are_read_and_absent_ones_are_unknown(void **state)
{
    (void)state;
    tree_roce_card("mlx5_0", NIC, "eth1");
    tree_function("0000:2a:00.0", CONNECTX_6);
    tree_hca("mlx5_1", "0000:2a:00.0");
    tree_infiniband_port("mlx5_1", 1, "0015:5dff:fd33:ff5f");
    tree_file("RxErr 2\nBadTLP 5\nTOTAL_ERR_COR 7", "bus/pci/devices/" NIC "/aer_dev_correctable");
    tree_file("DLP 1\nTOTAL_ERR_FATAL 1", "bus/pci/devices/" NIC "/aer_dev_fatal");
    tree_file("TOTAL_ERR_NONFATAL 2", "bus/pci/devices/" NIC "/aer_dev_nonfatal");
    tree_file("4", "class/net/eth1/carrier_down_count");
    tree_file("9", "class/infiniband/mlx5_1/ports/1/counters/link_downed");
    discover_details();
    assert_int_equal(found_hca("mlx5_0")->aer_correctable, 7);
    assert_int_equal(found_hca("mlx5_0")->aer_uncorrectable, 3);
    assert_true(found_hca("mlx5_1")->aer_uncorrectable == UNKNOWN);
    assert_int_equal(found_port("mlx5_0", 1)->link_downs, 4);
    assert_int_equal(found_port("mlx5_1", 1)->link_downs, 9);
}

static void serials_come_from_vpd_and_dmi_and_cut_vpd_gives_none(void **state)
{
    /* The name and the first keyword hold what looks like a serial number. */
    static const char vpd[] = "\x82\x05\x00SN\x02no\x90\x1f\x00V0\x04SN\x01x"
                              "PN\x09MCX755   SN\x09MT2345X01\x78";

    (void)state;
    add_nic("mlx5_0", NIC, NULL);
    add_nic("mlx5_1", "0000:0c:00.1", NULL);
    tree_file("2349XK1", "class/dmi/id/product_serial");
    put_bytes(NIC, "vpd", vpd, sizeof vpd - 1);
    discover_details();
    assert_text(node.serial, "2349XK1");
    assert_text(found_hca("mlx5_0")->part_number, "MCX755");
    assert_text(found_hca("mlx5_1")->serial, "MT2345X01");

    tree_file("Not Specified", "class/dmi/id/product_serial");
    for (size_t length = 0; length < sizeof vpd - 2; length++) {
        put_bytes(NIC, "vpd", vpd, length);
        discover_details();
        assert_null(found_hca("mlx5_0")->serial);
    }
    assert_null(node.serial);
}

/* AER comes first and points to ACS. */
static void set_acs(const char *bridge, uint8_t control, size_t length)
{
    uint8_t config[ROOT_FILE_BYTES_MAX] = {[0x100] = 0x01, 0x00, 0x81, 0x14, [0x148] = 0x0d, 0x00,
                                           0x01,           0x00, 0x1f, 0x00, control};

    put_bytes(bridge, "config", config, length);
}

static void acs_is_read_from_the_ports_between_a_gpu_and_its_hca(void **state)
{
    static const uint8_t circle[ROOT_FILE_BYTES_MAX] = {[0x100] = 0x01, 0x00, 0x01, 0x10};

    (void)state;
    add_switch_with_gpu_and_nic();
    tree_function("0000:8f:00.0", (struct function_spec){"pci0000:80", 0x10de, 0x2330, 0x030200});
    set_acs(GPU_PORT, 0x01, ROOT_FILE_BYTES_MAX);
    set_acs(NIC_PORT, 0x00, ROOT_FILE_BYTES_MAX);
    discover_details();
    assert_int_equal(node.gpus[0].acs, ACS_OFF);
    assert_int_equal(node.gpus[1].acs, ACS_NO_SWITCH);

    set_acs(NIC_PORT, 0x1d, ROOT_FILE_BYTES_MAX);
    discover_details();
    assert_int_equal(node.gpus[0].acs, ACS_REDIRECTING);
    assert_text(node.gpus[0].acs_bridge, NIC_PORT);

    set_acs(NIC_PORT, 0x1d, 64);
    discover_details();
    assert_int_equal(node.gpus[0].acs, ACS_UNKNOWN);

    put_bytes(NIC_PORT, "config", circle, sizeof circle);
    discover_details();
    assert_int_equal(node.gpus[0].acs, ACS_UNKNOWN);
}

static void the_iommu_and_the_ways_to_gpu_memory_are_told(void **state)
{
    (void)state;
    add_switch_with_gpu_and_nic();
    tree_host()->kernel = xstrdup("5.15.0-1040-oracle");
    discover_details();
    assert_int_equal(node.gpudirect.iommu, IOMMU_OFF);
    assert_int_equal(node.gpudirect.peermem, SUPPORT_UNKNOWN);

    tree_file("identity", "bus/pci/devices/" GPU "/iommu_group/type");
    tree_file("POE", "module/nvidia/taint");
    discover_details();
    assert_int_equal(node.gpudirect.iommu, IOMMU_PASSTHROUGH);
    assert_int_equal(node.gpudirect.peermem, SUPPORT_ABSENT);
    assert_int_equal(node.gpudirect.dma_buf, SUPPORT_ABSENT);

    tree_file("DMA-FQ", "bus/pci/devices/" NIC "/iommu_group/type");
    tree_file("OE", "module/nvidia/taint");
    tree_folder("module/nvidia_peermem");
    discover_details();
    assert_int_equal(node.gpudirect.iommu, IOMMU_TRANSLATING);
    assert_int_equal(node.gpudirect.peermem, SUPPORT_PRESENT);
    assert_int_equal(node.gpudirect.dma_buf, SUPPORT_PRESENT);

    tree_host()->kernel[2] = '0';
    discover_details();
    assert_int_equal(node.gpudirect.dma_buf, SUPPORT_UNKNOWN);
}

static void arp_settings_are_the_greater_of_all_and_the_interface(void **state)
{
    (void)state;
    tree_roce_card("mlx5_0", NIC, "eth1");
    tree_address("eth1", "198.18.0.1", 24);
    tree_host()->ipv4_conf = tree_root;
    tree_file("1", "all/arp_ignore");
    tree_file("0", "eth1/arp_ignore");
    tree_file("1", "all/rp_filter");
    tree_file("2", "eth1/rp_filter");
    tree_file("2", "all/arp_announce");
    tree_discover();
    assert_int_equal(found_netdev("eth1")->sysctl.arp_ignore, 1);
    assert_int_equal(found_netdev("eth1")->sysctl.rp_filter, 2);
    assert_true(found_netdev("eth1")->sysctl.arp_announce == UNKNOWN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TREE_TEST(cards_share_the_narrowest_link_of_their_path),
        TREE_TEST(error_totals_are_read_and_absent_ones_are_unknown),
        TREE_TEST(serials_come_from_vpd_and_dmi_and_cut_vpd_gives_none),
        TREE_TEST(acs_is_read_from_the_ports_between_a_gpu_and_its_hca),
        TREE_TEST(the_iommu_and_the_ways_to_gpu_memory_are_told),
        TREE_TEST(arp_settings_are_the_greater_of_all_and_the_interface),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
