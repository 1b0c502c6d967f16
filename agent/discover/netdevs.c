#include "agent/discover/netdevs.h"

#include <math.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>

#include "agent/discover/host.h"
#include "common/alloc.h"

static const char *const tunnel_marks[] = {"DEVTYPE=vxlan", "DEVTYPE=geneve", "DEVTYPE=bareudp",
                                           "DEVTYPE=wireguard"};

/* The caller frees them. */
static struct strings list_lower(struct folder root, const char *name)
{
    static const char prefix[] = "lower_";
    struct strings entries = sysfs_list(root, "class/net/%s", name), lower = {0};

    for (size_t i = 0; i < entries.count; i++)
        if (text_starts_with(entries.items[i], prefix))
            strings_add(&lower, entries.items[i] + strlen(prefix));
    strings_free(&entries);
    return lower;
}

static void walk(struct folder root, const char *name, struct strings *stack,
                 struct strings *bottom)
{
    size_t next = stack->count;

    for (strings_add(stack, name); next < stack->count; next++) {
        struct strings lower = list_lower(root, stack->items[next]);

        if (bottom && !lower.count)
            strings_add(bottom, stack->items[next]);
        for (size_t i = 0; i < lower.count; i++)
            if (!strings_contain(stack, lower.items[i]))
                strings_add(stack, lower.items[i]);
        strings_free(&lower);
    }
}

void netdev_stack(struct folder root, const char *name, struct strings *stack)
{
    walk(root, name, stack, NULL);
}

/* The interfaces at the bottom of that stack, which may be `name` itself. */
static struct strings netdev_bottom(struct folder root, const char *name)
{
    struct strings stack = {0}, bottom = {0};

    walk(root, name, &stack, &bottom);
    strings_free(&stack);
    return bottom;
}

/* A bond over two cards leaves each its own HCA; in a LAG the second function has none. */
static bool is_of_another_hca(struct folder root, const char *netdev, const char *hca)
{
    struct strings hcas = sysfs_list(root, "class/net/%s/device/infiniband", netdev);
    bool another = hcas.count && !strings_contain(&hcas, hca);

    strings_free(&hcas);
    return another;
}

struct strings netdev_links_of_hca(struct folder root, const char *netdev, const char *hca)
{
    struct strings bottom = netdev_bottom(root, netdev), own = {0};

    for (size_t i = 0; i < bottom.count; i++)
        if (!is_of_another_hca(root, bottom.items[i], hca))
            strings_add(&own, bottom.items[i]);
    strings_free(&bottom);
    return own;
}

/* Drivers that do not track the carrier leave `operstate` at "unknown". */
static void read_state(struct folder folder, struct netdev_facts *netdev)
{
    char *state = sysfs_text(folder, "operstate");
    int flags = sysfs_int(folder, "flags");

    netdev->enabled = flags != UNKNOWN && (flags & IFF_UP);
    netdev->up = text_equal(state, "up") || (text_equal(state, "unknown") && netdev->enabled);
    free(state);
}

static bool is_tunnel(struct folder folder)
{
    char *uevent = sysfs_text(folder, "uevent");
    bool tunnel = false;

    for (size_t i = 0; uevent && i < COUNT_OF(tunnel_marks); i++)
        tunnel = tunnel || strstr(uevent, tunnel_marks[i]);
    free(uevent);
    return tunnel;
}

static void add_addresses(const struct host *host, struct netdev_facts *netdev)
{
    for (size_t i = 0; i < host->address_count; i++) {
        const struct host_address *own = &host->addresses[i];
        char *text;

        if (!text_equal(own->netdev, netdev->name) || address_is_link_local(&own->address))
            continue;
        text = address_text(&own->address, own->prefix_bits);
        strings_add(&netdev->addresses, text);
        free(text);
    }
}

static void add_routes(const struct host *host, struct netdev_facts *netdev)
{
    for (size_t i = 0; i < host->destination_count && netdev->routes.count < ROUTES_MAX; i++)
        if (text_equal(host->destinations[i].netdev, netdev->name) &&
            !strings_contain(&netdev->routes, host->destinations[i].prefix))
            strings_add(&netdev->routes, host->destinations[i].prefix);
}

/* For each of these the kernel takes the greater of the two. */
static int read_sysctl(struct folder conf, const char *netdev, const char *name)
{
    int common = sysfs_int(conf, "all/%s", name), own = sysfs_int(conf, "%s/%s", netdev, name);

    if (common == UNKNOWN || own == UNKNOWN)
        return UNKNOWN;
    return common > own ? common : own;
}

static void read_sysctls(const char *ipv4_conf, struct netdev_facts *netdev)
{
    struct folder conf = sysfs_open_root(ipv4_conf);

    netdev->sysctl = (struct arp_facts){
        .arp_ignore = read_sysctl(conf, netdev->name, "arp_ignore"),
        .arp_announce = read_sysctl(conf, netdev->name, "arp_announce"),
        .arp_filter = read_sysctl(conf, netdev->name, "arp_filter"),
        .rp_filter = read_sysctl(conf, netdev->name, "rp_filter"),
    };
    sysfs_close(conf);
}

static void add_netdev(struct discovery *discovery, struct folder folder, const char *name)
{
    struct netdev_facts *netdev = APPEND(discovery->node->netdevs, discovery->node->netdev_count);
    int mbps = sysfs_int(folder, "speed");

    schema_init(&netdev_facts_schema, netdev);
    netdev->name = xstrdup(name);
    netdev->mac = sysfs_text(folder, "address");
    netdev->mtu = sysfs_int(folder, "mtu");
    netdev->gbps = mbps > 0 ? mbps / 1000.0 : NAN;
    read_state(folder, netdev);
    netdev->master = sysfs_link_name(folder, "master");
    add_addresses(discovery->host, netdev);
    add_routes(discovery->host, netdev);
    if (discovery->host->ipv4_conf && netdev->addresses.count)
        read_sysctls(discovery->host->ipv4_conf, netdev);
    if (is_tunnel(folder))
        strings_add(&discovery->overlays, name);
}

/* A bond's speed is the sum of its members', and its default hash puts two hosts on one of them. */
static void read_link_speed(const struct discovery *discovery, struct netdev_facts *netdev)
{
    struct strings links = netdev_bottom(discovery->root, netdev->name);

    netdev->link_gbps = netdev->gbps;
    for (size_t i = 0; i < links.count; i++) {
        const struct netdev_facts *link = netdev_find(discovery->node, links.items[i]);

        if (link && link->gbps < netdev->link_gbps)
            netdev->link_gbps = link->gbps;
    }
    strings_free(&links);
}

void netdevs_read(struct discovery *discovery)
{
    struct strings names = sysfs_list(discovery->root, "class/net");

    for (size_t i = 0; i < names.count; i++) {
        struct folder folder = sysfs_open(discovery->root, "class/net/%s", names.items[i]);

        if (sysfs_is_open(folder)) /* bonding_masters is a plain file. */
            add_netdev(discovery, folder, names.items[i]);
        sysfs_close(folder);
    }
    for (size_t i = 0; i < discovery->node->netdev_count; i++)
        read_link_speed(discovery, &discovery->node->netdevs[i]);
    strings_free(&names);
}
