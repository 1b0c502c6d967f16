#include "agent/discover/image.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "agent/discover/command_line.h"
#include "agent/os/sysfs.h"

enum {
    PRIORITIES = 8 /* of Ethernet */
};

/* Besides those of the node's cards. A module that is loaded on first use would come and go. */
static const char *const modules[] = {"ib_core",     "ib_ipoib", "mlx4_ib",       "mlx5_ib",
                                      "bnxt_re",     "irdma",    "nvidia",        "amdgpu",
                                      "nv_peer_mem", "gdrdrv",   "nvidia_peermem"};

static const char *const sysctls[] = {
    "kernel.numa_balancing",
    "net.core.busy_poll",
    "net.core.busy_read",
    "net.core.default_qdisc",
    "net.core.netdev_max_backlog",
    "net.core.rmem_max",
    "net.core.wmem_max",
    "net.ipv4.tcp_congestion_control",
    "net.ipv4.tcp_ecn",
    "net.ipv4.tcp_moderate_rcvbuf",
    "net.ipv4.tcp_mtu_probing",
    "net.ipv4.tcp_rmem",
    "net.ipv4.tcp_sack",
    "net.ipv4.tcp_slow_start_after_idle",
    "net.ipv4.tcp_timestamps",
    "net.ipv4.tcp_window_scaling",
    "net.ipv4.tcp_wmem",
    "vm.zone_reclaim_mode",
};

static const struct {
    const char *name;
    const char *path;
} attributes[] = {
    {"cpufreq.scaling_governor", "devices/system/cpu/cpu0/cpufreq/scaling_governor"},
    {"ib_ipoib.recv_queue_size", "module/ib_ipoib/parameters/recv_queue_size"},
    {"ib_ipoib.send_queue_size", "module/ib_ipoib/parameters/send_queue_size"},
    {"mlx5_core.prof_sel", "module/mlx5_core/parameters/prof_sel"},
    {"transparent_hugepage", "kernel/mm/transparent_hugepage/enabled"},
};

static char *read_os(struct folder root)
{
    static const char key[] = "PRETTY_NAME=";
    char *text = sysfs_text(root, "etc/os-release"), *rest, *line, *name = NULL;

    if (!text)
        text = sysfs_text(root, "usr/lib/os-release");
    for (rest = text; (line = strsep(&rest, "\n"));) {
        if (!text_starts_with(line, key))
            continue;
        line = text_trim(line + strlen(key));
        free(name);
        name = *line == '"' || *line == '\''
                   ? xstrndup(line + 1, (size_t)(strchrnul(line + 1, *line) - line - 1))
                   : xstrdup(line);
    }
    free(text);
    return name;
}

/* rdma-core ends a library's file name with its own version: libibverbs.so.1.14.44.0 is of 44.0. */
static char *read_rdma_core(struct folder root, const char *machine)
{
    static const char prefix[] = "libibverbs.so.1.";
    char *multiarch = xasprintf("usr/lib/%s-linux-gnu", machine ? machine : ""), *version = NULL;
    const char *const folders[] = {"usr/local/lib", multiarch, "usr/lib/powerpc64le-linux-gnu",
                                   "usr/lib64", "usr/lib"};

    for (size_t i = 0; i < COUNT_OF(folders) && !version; i++) {
        struct folder folder = sysfs_open(root, "%s", folders[i]);
        char *file = sysfs_link_name(folder, "libibverbs.so.1");
        const char *dot =
            file && text_starts_with(file, prefix) ? strchr(file + strlen(prefix), '.') : NULL;

        version = dot && strchr(dot + 1, '.') ? xstrdup(dot + 1) : NULL;
        free(file);
        sysfs_close(folder);
    }
    free(multiarch);
    return version;
}

static void add_driver(struct folder sys, const char *name, json_t *drivers)
{
    struct folder module = sysfs_open(sys, "module/%s", name);
    char *version = sysfs_text(module, "version");

    if (sysfs_is_open(module))
        json_object_set_new(drivers, name, json_text(version ? version : "loaded"));
    free(version);
    sysfs_close(module);
}

static json_t *read_drivers(struct folder sys, const struct node_facts *node)
{
    json_t *drivers = json_object();

    for (size_t i = 0; i < COUNT_OF(modules); i++)
        add_driver(sys, modules[i], drivers);
    for (size_t i = 0; i < node->hca_count; i++)
        if (node->hcas[i].driver)
            add_driver(sys, node->hcas[i].driver, drivers);
    for (size_t i = 0; i < node->netdev_count; i++) {
        struct folder netdev = sysfs_open(sys, "class/net/%s", node->netdevs[i].name);
        char *name = sysfs_link_name(netdev, "device/driver/module");

        if (name)
            add_driver(sys, name, drivers);
        free(name);
        sysfs_close(netdev);
    }
    return drivers;
}

/* Takes over `text`. Of a list of choices, the one in force stands in brackets. */
static void add_setting(json_t *settings, const char *name, char *text)
{
    char *value = text && strchr(text, '[') ? strchr(text, '[') + 1 : text;

    if (!text)
        return;
    value[strcspn(value, "]\n")] = '\0';
    for (char *at = value; *at; at++)
        if (isspace((unsigned char)*at))
            *at = ' ';
    json_object_set_new(settings, name, json_text(value));
    free(text);
}

static void add_sysctl(struct folder root, const char *name, json_t *settings)
{
    char *path = xasprintf("proc/sys/%s", name);

    for (char *dot = path; (dot = strchr(dot, '.'));)
        *dot = '/';
    add_setting(settings, name, sysfs_text(root, path));
    free(path);
}

/* Takes over `value`. */
static void add_once(struct strings *values, char *value)
{
    if (value && !strings_contain(values, value))
        strings_add(values, value);
    free(value);
}

/* Names of ports differ from node to node, so a setting of each port is the list of its values. */
static void add_values(json_t *settings, const char *name, struct strings *values)
{
    strings_sort(values);
    add_setting(settings, name, values->count ? strings_join(values, ", ") : NULL);
    strings_free(values);
}

/* NVIDIA's OFED can force one traffic class on all queue pairs of a port. */
static char *read_traffic_class(struct folder sys, const char *hca)
{
    struct folder folder = sysfs_open(sys, "class/infiniband/%s/tc/1", hca);
    char *text = sysfs_text(folder, "traffic_class"), *forced = NULL;
    static const char prefix[] = "Global tclass=";

    if (text && text_starts_with(text, prefix))
        forced = xstrndup(text + strlen(prefix), strspn(text + strlen(prefix), "0123456789"));
    free(text);
    sysfs_close(folder);
    return forced;
}

/* A digit for each priority, from 0 to 7: whether senders slow down when the network asks. */
static char *read_congestion_control(struct folder sys, const char *netdev)
{
    struct folder folder = sysfs_open(sys, "class/net/%s/ecn/roce_rp/enable", netdev);
    char digits[PRIORITIES + 1] = "";
    bool present = sysfs_is_open(folder);

    for (int i = 0; i < PRIORITIES; i++)
        digits[i] = sysfs_int(folder, (char[]){(char)('0' + i), '\0'}) > 0 ? '1' : '0';
    sysfs_close(folder);
    return present ? xstrdup(digits) : NULL;
}

static void add_port_settings(struct folder sys, const struct node_facts *node, json_t *settings)
{
    struct strings classes = {0}, controls = {0}, modes = {0};

    for (size_t i = 0; i < node->hca_count; i++)
        add_once(&classes, read_traffic_class(sys, node->hcas[i].name));
    for (size_t i = 0; i < node->netdev_count; i++) {
        const struct netdev_facts *netdev = &node->netdevs[i];
        char *mode = xasprintf("class/net/%s/mode", netdev->name);

        if (netdev->kind == NETDEV_ROCE)
            add_once(&controls, read_congestion_control(sys, netdev->name));
        if (netdev->kind == NETDEV_IPOIB)
            add_once(&modes, sysfs_text(sys, mode));
        free(mode);
    }
    add_values(settings, "ipoib.mode", &modes);
    add_values(settings, "roce.ecn_priorities", &controls);
    add_values(settings, "roce.traffic_class", &classes);
}

static void add_number(json_t *settings, const char *name, int number)
{
    if (number != UNKNOWN)
        add_setting(settings, name, xasprintf("%d", number));
}

static json_t *read_settings(struct folder sys, struct folder root, const struct node_facts *node)
{
    json_t *settings = json_object();

    for (size_t i = 0; i < COUNT_OF(sysctls); i++)
        add_sysctl(root, sysctls[i], settings);
    for (size_t i = 0; i < COUNT_OF(attributes); i++)
        add_setting(settings, attributes[i].name, sysfs_text(sys, attributes[i].path));
    add_port_settings(sys, node, settings);
    add_number(settings, "NCCL_IB_GID_INDEX", node->nccl.gid_index);
    add_number(settings, "NCCL_IB_SL", node->nccl.sl);
    add_number(settings, "NCCL_IB_TC", node->nccl.tos);
    return settings;
}

void image_read(const char *sysfs, const char *root, struct node_facts *node)
{
    struct folder sys = sysfs_open_root(sysfs), top = sysfs_open_root(root ? root : "");
    char *command_line = sysfs_text(top, "proc/cmdline");

    node->image = (struct image_facts){
        .os = read_os(top),
        .command_line = command_line ? command_line_public(command_line) : NULL,
        .rdma_core = read_rdma_core(top, node->machine),
        .drivers = read_drivers(sys, node),
        .settings = read_settings(sys, top, node),
    };
    free(command_line);
    sysfs_close(top);
    sysfs_close(sys);
}
