#include "agent/discover/counters.h"

#include <errno.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "agent/discover/netdevs.h"

enum {
    LIFESPAN_MAX_MS = 10000, /* the most that the kernel accepts */
    LIFESPAN_WAIT_MS = 250,  /* the most that a test waits for */
    JIFFY_MAX_MS = 10,       /* it measures the cache's age in these */
    STATISTICS_MAX = 1 << 16,
    STATISTICS_SPARE = 4096, /* the kernel writes all that it has, were they more by then */
};

/* What mlx5 counts of a bad Ethernet cable. The InfiniBand standard's counters stay at zero. */
static const char *const counters_of_phy[] = {"rx_crc_errors_phy", "rx_symbol_err_phy", NULL};

static void outwait_cache(struct folder port)
{
    int lifespan_ms = sysfs_int(port, "hw_counters/lifespan");
    int wait_ms = (lifespan_ms > LIFESPAN_MAX_MS ? LIFESPAN_MAX_MS : lifespan_ms) + JIFFY_MAX_MS;
    struct timespec left = {.tv_sec = wait_ms / 1000, .tv_nsec = wait_ms % 1000 * 1000000L};

    while (lifespan_ms != UNKNOWN && nanosleep(&left, &left) < 0 && errno == EINTR)
        continue;
}

static void add_counter(struct counters *counters, const char *name, int64_t value)
{
    for (size_t i = 0; i < counters->count; i++) {
        if (strcmp(counters->items[i].name, name) != 0)
            continue;
        if (counters->items[i].value == UNKNOWN)
            counters->items[i].value = value;
        return;
    }
    *APPEND(counters->items, counters->count) = (struct counter){xstrdup(name), value};
}

/* For what each member of a LAG counts by itself. */
static void sum_counter(struct counters *counters, const char *name, int64_t value)
{
    for (size_t i = 0; i < counters->count && value != UNKNOWN; i++) {
        struct counter *sum = &counters->items[i];

        if (strcmp(sum->name, name) == 0 && sum->value != UNKNOWN) {
            sum->value = value > INT64_MAX - sum->value ? INT64_MAX : sum->value + value;
            return;
        }
    }
    if (value != UNKNOWN)
        add_counter(counters, name, value);
}

static void read_group(struct folder port, const char *group, struct counters *counters)
{
    struct strings names = sysfs_list(port, "%s", group);

    for (size_t i = 0; i < names.count; i++)
        if (strcmp(names.items[i], "lifespan") != 0)
            add_counter(counters, names.items[i],
                        sysfs_int64(port, "%s/%s", group, names.items[i]));
    strings_free(&names);
}

/* Each file lists the kinds of error, and then their total. */
static void read_pcie_errors(struct folder port, struct counters *counters)
{
    static const char *const files[] = {"aer_dev_correctable", "aer_dev_nonfatal", "aer_dev_fatal"};

    for (size_t i = 0; i < COUNT_OF(files); i++) {
        char *text = sysfs_text(port, "../../device/%s", files[i]);
        const char *total = text ? strstr(text, "TOTAL_ERR_") : NULL;
        long long value = total ? strtoll(total + strcspn(total, " "), NULL, 10) : UNKNOWN;

        if (value >= 0)
            add_counter(counters, files[i], value);
        free(text);
    }
}

static bool ask_ethtool(int fd, const char *netdev, void *command)
{
    struct ifreq request = {.ifr_data = command};

    snprintf(request.ifr_name, sizeof request.ifr_name, "%s", netdev);
    return ioctl(fd, SIOCETHTOOL, &request) == 0;
}

static uint32_t count_statistics(int fd, const char *netdev)
{
    struct ethtool_drvinfo info = {.cmd = ETHTOOL_GDRVINFO};

    return ask_ethtool(fd, netdev, &info) && info.n_stats <= STATISTICS_MAX ? info.n_stats : 0;
}

static void keep_statistics(const struct ethtool_gstrings *names,
                            const struct ethtool_stats *values, struct counters *counters)
{
    for (size_t i = 0; names->len == values->n_stats && i < names->len; i++) {
        char *name = xstrndup((const char *)names->data + i * ETH_GSTRING_LEN, ETH_GSTRING_LEN);

        if (counter_is_pause(name) || names_find(counters_of_phy, name) >= 0)
            sum_counter(counters, name,
                        values->data[i] > INT64_MAX ? INT64_MAX : (int64_t)values->data[i]);
        free(name);
    }
}

/* Only `ethtool -S` has them, among thousands of others. It needs no privilege. */
static void read_statistics(const char *netdev, struct counters *counters)
{
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    size_t count = fd < 0 ? 0 : count_statistics(fd, netdev), room = count + STATISTICS_SPARE;
    struct ethtool_gstrings *names = xcalloc(1, sizeof *names + room * ETH_GSTRING_LEN);
    struct ethtool_stats *values = xcalloc(1, sizeof *values + room * sizeof(uint64_t));

    *names = (struct ethtool_gstrings){ETHTOOL_GSTRINGS, ETH_SS_STATS, (uint32_t)count};
    *values = (struct ethtool_stats){ETHTOOL_GSTATS, (uint32_t)count};
    if (count && ask_ethtool(fd, netdev, names) && ask_ethtool(fd, netdev, values))
        keep_statistics(names, values, counters);
    if (fd >= 0)
        close(fd);
    free(names);
    free(values);
}

static void read_link(struct folder root, const char *netdev, struct counters *counters)
{

    sum_counter(counters, "carrier_down_count",
                sysfs_int64(root, "class/net/%s/carrier_down_count", netdev));
    sum_counter(counters, "rx_crc_errors",
                sysfs_int64(root, "class/net/%s/statistics/rx_crc_errors", netdev));
    read_statistics(netdev, counters);
}

/* In switchdev mode a function also has an interface for each of its children: "pf0vf1". */
static bool is_representor(struct folder root, const char *netdev)
{
    char *name = sysfs_text(root, "class/net/%s/phys_port_name", netdev);
    bool representor = name && strstr(name, "pf");

    free(name);
    return representor;
}

/*
 * The first GID of an Ethernet port is that of its own interface, and not of a VLAN's. A virtual
 * function sees nothing of the cable, so its parent's interface is read too where that can be seen.
 */
static void read_links(struct folder root, struct folder port, const char *hca,
                       struct counters *counters)
{
    char *netdev = sysfs_text(port, "gid_attrs/ndevs/0");
    struct strings links = netdev ? netdev_links_of_hca(root, netdev, hca) : (struct strings){0};
    struct strings parents = sysfs_list(port, "../../device/physfn/net");

    for (size_t i = 0; i < links.count; i++)
        read_link(root, links.items[i], counters);
    for (size_t i = 0; netdev && i < parents.count; i++)
        if (!is_representor(root, parents.items[i]))
            read_link(root, parents.items[i], counters);
    strings_free(&parents);
    strings_free(&links);
    free(netdev);
}

static int compare_counters(const void *a, const void *b)
{
    return text_compare_natural(((const struct counter *)a)->name,
                                ((const struct counter *)b)->name);
}

void discover_counters(const char *sysfs, const char *hca, int port, struct counters *out)
{
    struct folder root, folder;

    schema_init(&counters_schema, out);
    if (strchr(hca, '/'))
        return;
    root = sysfs_open_root(sysfs);
    folder = sysfs_open(root, "class/infiniband/%s/ports/%d", hca, port);
    outwait_cache(folder);
    read_group(folder, "counters", out);
    read_group(folder, "hw_counters", out);
    read_links(root, folder, hca, out);
    read_pcie_errors(folder, out);
    array_sort(out->items, out->count, sizeof *out->items, compare_counters);
    sysfs_close(folder);
    sysfs_close(root);
}

void discover_fresh_counters(const char *root, const char *hca, int port, struct counters *out)
{
    char *sysfs = xasprintf("%s/sys", root);

    schema_init(&counters_schema, out);
    if (sysfs_int(WORKING_FOLDER, "%s/class/infiniband/%s/ports/%d/hw_counters/lifespan", sysfs,
                  hca, port) <= LIFESPAN_WAIT_MS)
        discover_counters(sysfs, hca, port, out);
    free(sysfs);
}
