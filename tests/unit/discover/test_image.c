#include <stdlib.h>

#include "agent/discover/image.h"
#include "tests/unit/discover/tree.h"

/* The tree stands for both / and /sys. */
static void discover_image(void)
{
    tree_host()->machine = xstrdup("x86_64");
    tree_discover();
    image_read(tree_root, tree_root, &node);
}

static void assert_member(const json_t *object, const char *key, const char *expected)
{
    assert_text(json_string_value(json_object_get(object, key)), expected);
}

static void the_software_is_named_with_its_versions(void **state)
{
    (void)state;
    tree_file("NAME=\"Oracle Linux Server\"\nPRETTY_NAME=\"Oracle Linux Server 8.10\"\nID=ol",
              "usr/lib/os-release");
    tree_folder("libibverbs.so.1.14.44.0");
    tree_link("libibverbs.so.1.14.44.0", "usr/lib/x86_64-linux-gnu/libibverbs.so.1");
    tree_file("root=/dev/sda1 ro iommu=pt", "proc/cmdline");
    tree_ethernet("eth0", NULL);
    tree_folder("module/virtio_net");
    tree_link("module/virtio_net", "class/net/eth0/device/driver/module");
    tree_file("550.90.07", "module/nvidia/version");
    tree_file("1", "module/ext4/version");
    discover_image();
    assert_text(node.image.os, "Oracle Linux Server 8.10");
    assert_text(node.image.rdma_core, "44.0");
    assert_text(node.image.command_line, "root=... ro iommu=pt");
    assert_member(node.image.drivers, "nvidia", "550.90.07");
    assert_member(node.image.drivers, "virtio_net", "loaded");
    assert_int_equal(json_object_size(node.image.drivers), 2);
}

static void settings_are_those_in_force(void **state)
{
    (void)state;
    tree_file("bbr", "proc/sys/net/ipv4/tcp_congestion_control");
    tree_file("4096\t131072\t6291456", "proc/sys/net/ipv4/tcp_rmem");
    tree_file("always [madvise] never", "kernel/mm/transparent_hugepage/enabled");
    tree_roce_card("mlx5_0", "0000:0c:00.0", "eth0");
    tree_roce_card("mlx5_1", "0000:2a:00.0", "eth1");
    tree_file("Global tclass=106", "class/infiniband/mlx5_0/tc/1/traffic_class");
    tree_file("Global tclass=41", "class/infiniband/mlx5_1/tc/1/traffic_class");
    tree_file("1", "class/net/eth0/ecn/roce_rp/enable/3");
    tree_file("1", "class/net/eth1/ecn/roce_rp/enable/3");
    tree_host()->nccl_conf = xstrdup("NCCL_IB_TC=41\n");
    discover_image();
    assert_member(node.image.settings, "net.ipv4.tcp_congestion_control", "bbr");
    assert_member(node.image.settings, "net.ipv4.tcp_rmem", "4096 131072 6291456");
    assert_member(node.image.settings, "transparent_hugepage", "madvise");
    assert_member(node.image.settings, "roce.traffic_class", "41, 106");
    assert_member(node.image.settings, "roce.ecn_priorities", "00010000");
    assert_member(node.image.settings, "NCCL_IB_TC", "41");
    assert_int_equal(json_object_size(node.image.settings), 6);
    assert_text(node.image.os, NULL);
}

static void a_command_line_keeps_no_secret_and_nothing_of_one_machine(void **state)
{
    const char *cases[][2] = {
        {"BOOT_IMAGE=(hd0,gpt2)/vmlinuz root=UUID=0a1b2c3d-1111 ro  intel_iommu=on\tnosmt",
         "BOOT_IMAGE=... root=... ro intel_iommu=on nosmt"},
        {"netroot=iscsi:ann:hunter2@198.18.0.2 ip=198.18.0.7::: mlx5_core.prof_sel=1",
         "netroot=... ip=... mlx5_core.prof_sel=1"},
        {"pw=\"open sesame\" ds='a b' \"key=c d\" quiet", "pw=... ds=... quiet"},
        {"quiet 0a1b2c3d-1111-2222 https://ann:pw@host/ -- hunter2", "quiet"},
        {"pw=\"never closed", "pw=..."},
        {"", ""},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *kept = command_line_public(cases[i][0]);

        assert_text(kept, cases[i][1]);
        free(kept);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TREE_TEST(the_software_is_named_with_its_versions),
        TREE_TEST(settings_are_those_in_force),
        cmocka_unit_test(a_command_line_keeps_no_secret_and_nothing_of_one_machine),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
