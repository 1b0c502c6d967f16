#include "agent/discover/attach.h"

#include <net/if_arp.h>
#include <stdlib.h>
#include <string.h>

#include "agent/discover/netdevs.h"

/* An IPoIB address is 20 bytes, each written as "xx:"; the last 8 are the port's GUID. */
enum {
    IPOIB_ADDRESS_LENGTH = 20 * 3 - 1,
    IPOIB_GUID_AT = 12 * 3
};

struct search {
    const struct discovery *discovery;
    const struct netdev_facts *netdev;
    struct folder folder;
    bool ipoib;
};

/* Returns whether the interface is on `hca`, and sets `port` where it can tell which. */
typedef bool matcher(const struct search *search, const struct hca_facts *hca, int *port);

static bool by_port_guid(const struct search *search, const struct hca_facts *hca, int *port)
{
    const char *address = search->netdev->mac;
    const char *at;
    char *guid;

    if (!search->ipoib || !address || strlen(address) != IPOIB_ADDRESS_LENGTH)
        return false;
    at = address + IPOIB_GUID_AT;
    if (at[strspn(at, "0:")] == '\0')
        return false;
    guid = xasprintf("%.2s%.5s%.5s%.5s%.2s", at, at + 3, at + 9, at + 15, at + 21);
    for (size_t i = 0; i < hca->port_count && *port == UNKNOWN; i++)
        if (hca->ports[i].link_layer != LINK_ETHERNET && text_equal(hca->ports[i].guid, guid))
            *port = hca->ports[i].port;
    free(guid);
    return *port != UNKNOWN;
}

static bool by_gid_table(const struct search *search, const struct hca_facts *hca, int *port)
{
    for (size_t i = 0; i < hca->port_count && *port == UNKNOWN; i++)
        if (strings_contain(&hca->ports[i].netdevs, search->netdev->name))
            *port = hca->ports[i].port;
    return *port != UNKNOWN;
}

/* `dev_port` counts from 0. A function with one port needs none, and may give its place instead. */
static int find_port(const struct search *search, const struct hca_facts *hca)
{
    int dev_port = sysfs_int(search->folder, "dev_port");

    if (hca->port_count == 1)
        return hca->ports[0].port;
    for (size_t i = 0; dev_port != UNKNOWN && i < hca->port_count; i++)
        if (hca->ports[i].port - 1 == dev_port)
            return hca->ports[i].port;
    return UNKNOWN;
}

static bool by_shared_device(const struct search *search, const struct hca_facts *hca, int *port)
{
    bool found = sysfs_exists(search->folder, "device/infiniband/%s", hca->name);

    if (found)
        *port = find_port(search, hca);
    return found;
}

/* Soft-RoCE names its interface even while that is down and has no GID. */
static bool by_software_parent(const struct search *search, const struct hca_facts *hca, int *port)
{
    char *parent = sysfs_text(search->discovery->root, "class/infiniband/%s/parent", hca->name);
    bool found = !hca->pci && text_equal(parent, search->netdev->name);

    free(parent);
    if (found)
        *port = find_port(search, hca);
    return found;
}

/* The surest first. */
static matcher *const matchers[] = {by_port_guid, by_gid_table, by_shared_device,
                                    by_software_parent};

/* A management device may share a GUID or a function with the one that carries the data. */
static struct hca_facts *find_hca(const struct search *search, bool management, int *port)
{
    const struct node_facts *node = search->discovery->node;

    for (size_t e = 0; e < COUNT_OF(matchers); e++)
        for (size_t i = 0; i < node->hca_count; i++)
            if (node->hcas[i].management == management && matchers[e](search, &node->hcas[i], port))
                return &node->hcas[i];
    return NULL;
}

static void attach(struct netdev_facts *netdev, struct hca_facts *hca, int port, bool ipoib)
{
    netdev->rdma = true;
    netdev->kind = ipoib ? NETDEV_IPOIB : hca->iwarp ? NETDEV_IWARP : NETDEV_ROCE;
    netdev->hca = xstrdup(hca->name);
    netdev->port = port;
    for (size_t i = 0; i < hca->port_count; i++)
        if (hca->ports[i].port == port && !strings_contain(&hca->ports[i].netdevs, netdev->name))
            strings_add(&hca->ports[i].netdevs, netdev->name);
}

static struct hca_facts *locate(const struct discovery *discovery,
                                const struct netdev_facts *netdev, bool ipoib, int *port)
{
    struct search search = {discovery, netdev,
                            sysfs_open(discovery->root, "class/net/%s", netdev->name), ipoib};
    struct hca_facts *hca = find_hca(&search, false, port);

    if (!hca)
        hca = find_hca(&search, true, port);
    sysfs_close(search.folder);
    return hca;
}

static void attach_netdev(const struct discovery *discovery, struct netdev_facts *netdev)
{
    bool ipoib = sysfs_int(discovery->root, "class/net/%s/type", netdev->name) == ARPHRD_INFINIBAND;
    char *parent_name =
        ipoib ? sysfs_text(discovery->root, "class/net/%s/parent", netdev->name) : NULL;
    const struct netdev_facts *parent = netdev_find(discovery->node, parent_name);
    int port = UNKNOWN;
    struct hca_facts *hca = parent ? locate(discovery, parent, ipoib, &port) : NULL;

    if (!hca)
        hca = locate(discovery, netdev, ipoib, &port);
    if (hca)
        attach(netdev, hca, port, ipoib);
    free(parent_name);
}

static const struct netdev_facts *find_fellow_member(const struct node_facts *node,
                                                     const struct netdev_facts *member,
                                                     const struct hca_facts *hca)
{
    for (size_t i = 0; i < node->netdev_count; i++)
        if (text_equal(node->netdevs[i].master, member->master) &&
            text_equal(node->netdevs[i].hca, hca->name))
            return &node->netdevs[i];
    return NULL;
}

/* A RoCE LAG has one HCA, on the card's first function, and sends over every member of the bond. */
static void attach_lag_member(const struct discovery *discovery, struct netdev_facts *member)
{
    struct node_facts *node = discovery->node;
    char *function = sysfs_exists(discovery->root, "class/net/%s/bonding", member->master)
                         ? sysfs_link_name(discovery->root, "class/net/%s/device", member->name)
                         : NULL;

    for (size_t i = 0; i < node->hca_count && !member->rdma; i++) {
        const struct netdev_facts *fellow = pci_same_card(function, node->hcas[i].pci)
                                                ? find_fellow_member(node, member, &node->hcas[i])
                                                : NULL;

        if (fellow && fellow->kind == NETDEV_ROCE)
            attach(member, &node->hcas[i], fellow->port, false);
    }
    free(function);
}

void netdevs_attach(struct discovery *discovery)
{
    struct node_facts *node = discovery->node;

    for (size_t i = 0; i < node->netdev_count; i++)
        attach_netdev(discovery, &node->netdevs[i]);
    for (size_t i = 0; i < node->netdev_count; i++)
        if (!node->netdevs[i].rdma && node->netdevs[i].master)
            attach_lag_member(discovery, &node->netdevs[i]);
    for (size_t i = 0; i < node->hca_count; i++)
        for (size_t p = 0; p < node->hcas[i].port_count; p++)
            strings_sort(&node->hcas[i].ports[p].netdevs);
}

/*
 * The `rate` of an Ethernet port is only the nearest that InfiniBand's widths and speeds can say.
 * Older kernels give 100 Gb/s for anything above 40, and a LAG gives the rate of one member. The
 * interfaces know better.
 */

static bool is_active_backup(const struct discovery *discovery, const struct netdev_facts *member)
{
    char *mode = sysfs_text(discovery->root, "class/net/%s/bonding/mode", member->master);
    bool backup = mode && text_starts_with(mode, "active-backup");

    free(mode);
    return backup;
}

static void read_port(const struct discovery *discovery, const struct hca_facts *hca,
                      struct port_facts *port)
{
    const char *top =
        port->gid_count && port->gids[0].netdev ? port->gids[0].netdev : port->netdevs.items[0];
    struct strings links = netdev_links_of_hca(discovery->root, top, hca->name);
    double gbps = 0;

    for (size_t i = 0; i < links.count; i++) {
        const struct netdev_facts *link = netdev_find(discovery->node, links.items[i]);

        if (!link)
            continue;
        if (links.count > 1 && link->master) {
            *APPEND(port->members, port->member_count) =
                (struct member_facts){xstrdup(link->name), link->up, link->gbps};
            port->active_backup = is_active_backup(discovery, link);
        }
        if (link->up && link->gbps > 0 && !(port->active_backup && gbps > 0))
            gbps += link->gbps;
    }
    if (gbps > 0)
        port->gbps = gbps;
    strings_free(&links);
}

void port_rates_read(struct discovery *discovery)
{
    for (size_t i = 0; i < discovery->node->hca_count; i++) {
        struct hca_facts *hca = &discovery->node->hcas[i];

        for (size_t p = 0; p < hca->port_count; p++)
            if (hca->ports[p].link_layer == LINK_ETHERNET && hca->ports[p].netdevs.count)
                read_port(discovery, hca, &hca->ports[p]);
    }
}

/* The ports that carry the node's ordinary traffic. */

/*
 * IPv4 comes first whatever the metrics: rails often learn an IPv6 default route from their
 * switches while the front end has none. Of equal routes the kernel takes the first.
 */
static const struct host_route *find_best_route(const struct host *host)
{
    const struct host_route *best = NULL;

    for (size_t i = 0; i < host->route_count; i++) {
        const struct host_route *route = &host->routes[i];

        if (!best || (route->ipv6 == best->ipv6 ? route->metric < best->metric : best->ipv6))
            best = route;
    }
    return best;
}

static void mark_ports(struct hca_facts *hca, const struct strings *netdevs)
{
    for (size_t p = 0; p < hca->port_count; p++)
        for (size_t i = 0; i < netdevs->count; i++)
            if (strings_contain(&hca->ports[p].netdevs, netdevs->items[i]))
                hca->ports[p].front_end = true;
}

void front_end_mark(struct discovery *discovery)
{
    const struct host_route *best = find_best_route(discovery->host);
    struct strings stack = {0};

    for (size_t i = 0; best && i < best->netdevs.count; i++) {
        struct netdev_facts *netdev = netdev_find(discovery->node, best->netdevs.items[i]);

        if (!netdev)
            continue;
        netdev->default_route = true;
        netdev_stack(discovery->root, netdev->name, &stack);
    }
    for (size_t i = 0; i < discovery->node->hca_count; i++)
        mark_ports(&discovery->node->hcas[i], &stack);
    strings_free(&stack);
}
