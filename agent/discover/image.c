#include "agent/discover/image.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "agent/os/sysfs.h"
#include "common/alloc.h"
#include "common/text.h"

#define NAME_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.-"

enum {
    IDENTIFIER_DIGITS = 8, /* the first part of a UUID */
    PRIORITIES = 8,        /* of Ethernet */
};

/* A secret can have any name, so this lists the values to keep and not those to leave out. */
// clang-format off
static const char *const tuning[] = {
    "iommu", "iommu.*", "intel_iommu", "amd_iommu", "swiotlb", "pci", "pcie_*",
    "mitigations", "spectre_*", "spec_*", "retbleed", "pti", "l1tf", "mds", "tsx", "nosmt",
    "idle", "intel_idle.*", "processor.*", "cpuidle.*", "cpufreq.*", "intel_pstate", "amd_pstate",
    "isolcpus", "irqaffinity", "nohz", "nohz_full", "rcu_nocbs", "maxcpus", "nr_cpus", "preempt",
    "clocksource", "tsc", "numa", "numa_balancing", "mem", "init_on_alloc", "init_on_free",
    "hugepages", "hugepagesz", "default_hugepagesz", "transparent_hugepage",
    "mlx[45]_*.*", "ib_*.*", "nvidia*.*", "amdgpu.*", "net.ifnames", "ipv6.disable",
    "modprobe.blacklist", "module_blacklist", "selinux", "apparmor", "audit", "lockdown",
};
// clang-format on

/* White space within quotes belongs to the word. */
static size_t measure_word(const char *word)
{
    size_t length = 0;

    for (char quote = 0; word[length] && (quote || !isspace((unsigned char)word[length])); length++)
        if (word[length] == quote)
            quote = 0;
        else if (!quote && (word[length] == '"' || word[length] == '\''))
            quote = word[length];
    return length;
}

static bool is_plain_name(const char *name)
{
    for (const char *at = name; *at; at++)
        if (strspn(at, "0123456789abcdefABCDEF") >= IDENTIFIER_DIGITS)
            return false;
    return *name && !name[strspn(name, NAME_LETTERS)];
}

static bool is_tuning(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(tuning); i++)
        if (fnmatch(tuning[i], name, 0) == 0)
            return true;
    return false;
}

char *command_line_public(const char *command_line)
{
    struct buffer kept = {0};
    size_t length;

    for (const char *word = command_line; *(word += strspn(word, " \t\n\v\f\r")); word += length) {
        char *name;

        length = measure_word(word);
        if (length == 2 && text_starts_with(word, "--"))
            break;
        name = xstrndup(word, length);
        name[strcspn(name, "=")] = '\0';
        if (is_plain_name(name) && (strlen(name) == length || is_tuning(name)))
            buffer_printf(&kept, "%s%.*s", kept.length ? " " : "", (int)length, word);
        else if (is_plain_name(name))
            buffer_printf(&kept, "%s%s=...", kept.length ? " " : "", name);
        free(name);
    }
    return buffer_take(&kept);
}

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
        char *file = sysfs_link_name(root, "%s/libibverbs.so.1", folders[i]);
        const char *dot =
            file && text_starts_with(file, prefix) ? strchr(file + strlen(prefix), '.') : NULL;

        version = dot && strchr(dot + 1, '.') ? xstrdup(dot + 1) : NULL;
        free(file);
    }
    free(multiarch);
    return version;
}

static void add_driver(struct folder sys, const char *name, json_t *drivers)
{
    char *version = sysfs_text(sys, "module/%s/version", name);

    if (sysfs_exists(sys, "module/%s", name))
        json_object_set_new(drivers, name, json_text(version ? version : "loaded"));
    free(version);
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
        char *name =
            sysfs_link_name(sys, "class/net/%s/device/driver/module", node->netdevs[i].name);

        if (name)
            add_driver(sys, name, drivers);
        free(name);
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
    add_setting(settings, name, sysfs_text(root, "%s", path));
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
    char *text = sysfs_text(sys, "class/infiniband/%s/tc/1/traffic_class", hca), *forced = NULL;
    static const char prefix[] = "Global tclass=";

    if (text && text_starts_with(text, prefix))
        forced = xstrndup(text + strlen(prefix), strspn(text + strlen(prefix), "0123456789"));
    free(text);
    return forced;
}

/* A digit for each priority, from 0 to 7: whether senders slow down when the network asks. */
static char *read_congestion_control(struct folder sys, const char *netdev)
{
    struct folder folder = sysfs_open(sys, "class/net/%s/ecn/roce_rp/enable", netdev);
    char digits[PRIORITIES + 1] = "";
    bool present = sysfs_is_open(folder);

    for (int i = 0; i < PRIORITIES; i++)
        digits[i] = sysfs_int(folder, "%d", i) > 0 ? '1' : '0';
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

        if (netdev->kind == NETDEV_ROCE)
            add_once(&controls, read_congestion_control(sys, netdev->name));
        if (netdev->kind == NETDEV_IPOIB)
            add_once(&modes, sysfs_text(sys, "class/net/%s/mode", netdev->name));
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
        add_setting(settings, attributes[i].name, sysfs_text(sys, "%s", attributes[i].path));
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
