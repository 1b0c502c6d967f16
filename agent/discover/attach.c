/* Which HCA and port each interface belongs to. */
#include <net/if_arp.h>
#include <stdlib.h>
#include <string.h>

#include "agent/discover/steps.h"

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
typedef bool evidence(const struct search *search, const struct hca_facts *hca, int *port);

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
    char *path = xasprintf("device/infiniband/%s", hca->name);
    bool found = sysfs_exists(search->folder, path);

    free(path);
    if (found)
        *port = find_port(search, hca);
    return found;
}

/* Soft-RoCE names its interface even while that is down and has no GID. */
static bool by_software_parent(const struct search *search, const struct hca_facts *hca, int *port)
{
    char *path, *parent;
    bool found;

    if (hca->pci)
        return false;
    path = xasprintf("class/infiniband/%s/parent", hca->name);
    parent = sysfs_text(search->discovery->root, path);
    found = text_equal(parent, search->netdev->name);
    free(parent);
    free(path);
    if (found)
        *port = find_port(search, hca);
    return found;
}

/* The surest first. */
static evidence *const evidences[] = {by_port_guid, by_gid_table, by_shared_device,
                                      by_software_parent};

/* A management device may share a GUID or a function with the one that carries the data. */
static struct hca_facts *find_hca(const struct search *search, bool management, int *port)
{
    const struct node_facts *node = search->discovery->node;

    for (size_t e = 0; e < COUNT_OF(evidences); e++)
        for (size_t i = 0; i < node->hca_count; i++)
            if (node->hcas[i].management == management &&
                evidences[e](search, &node->hcas[i], port))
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
    struct folder folder = sysfs_open(discovery->root, "class/net/%s", netdev->name);
    bool ipoib = sysfs_int(folder, "type") == ARPHRD_INFINIBAND;
    char *parent_name = ipoib ? sysfs_text(folder, "parent") : NULL;
    const struct netdev_facts *parent = netdev_find(discovery->node, parent_name);
    int port = UNKNOWN;
    struct hca_facts *hca = parent ? locate(discovery, parent, ipoib, &port) : NULL;

    if (!hca)
        hca = locate(discovery, netdev, ipoib, &port);
    if (hca)
        attach(netdev, hca, port, ipoib);
    free(parent_name);
    sysfs_close(folder);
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
    struct folder folder = sysfs_open(discovery->root, "class/net/%s", member->name);
    struct folder bond = sysfs_open(discovery->root, "class/net/%s/bonding", member->master);
    char *function = sysfs_is_open(bond) ? sysfs_link_name(folder, "device") : NULL;

    for (size_t i = 0; i < node->hca_count && !member->rdma; i++) {
        const struct netdev_facts *fellow = pci_same_card(function, node->hcas[i].pci)
                                                ? find_fellow_member(node, member, &node->hcas[i])
                                                : NULL;

        if (fellow && fellow->kind == NETDEV_ROCE)
            attach(member, &node->hcas[i], fellow->port, false);
    }
    free(function);
    sysfs_close(bond);
    sysfs_close(folder);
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
