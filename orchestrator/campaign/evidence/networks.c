#include "campaign/evidence/networks.h"

#include "common/address.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    ATTACHMENTS_MAX = 256
};

static bool is_ipv6(const char *address)
{
    return strchr(address, ':') != NULL;
}

/* Writes "198.18.1.0/24" for "198.18.1.7/24". False for an address that is alone in its subnet. */
static bool write_subnet(const char *address, char *out, size_t size)
{
    char text[INET6_ADDRSTRLEN];
    struct prefix prefix;

    if (!prefix_parse(address, &prefix) || (size_t)prefix.bits == 8 * prefix.size)
        return false;
    prefix = prefix_subnet(&prefix);
    snprintf(out, size, "%s/%d", inet_ntop(prefix.family, prefix.bytes, text, sizeof text),
             prefix.bits);
    return true;
}

/* The interface's entry for an address that has no prefix length, or NULL. */
static const char *find_address(const struct netdev_facts *netdev, const char *address)
{
    for (size_t i = 0; netdev && address && i < netdev->addresses.count; i++)
        if (text_starts_with(netdev->addresses.items[i], address) &&
            netdev->addresses.items[i][strlen(address)] == '/')
            return netdev->addresses.items[i];
    return NULL;
}

const char *networks_gid_address(const struct node_facts *facts, const struct gid_facts *gid,
                                 const struct netdev_facts **netdev)
{
    static const char mapped[] = "::ffff:";

    *netdev = gid ? netdev_find(facts, gid->netdev) : NULL;
    if (!*netdev)
        return NULL;
    return find_address(*netdev,
                        gid->gid + (text_starts_with(gid->gid, mapped) ? strlen(mapped) : 0));
}

/* The interface of the default route, or without one, that of the login. */
static const struct netdev_facts *primary_of(const struct node_report *report)
{
    const struct netdev_facts *login = NULL;

    for (size_t i = 0; i < report->facts.netdev_count; i++) {
        const struct netdev_facts *netdev = &report->facts.netdevs[i];

        if (netdev->default_route && netdev->addresses.count)
            return netdev;
        if (find_address(netdev, report->address))
            login = netdev;
    }
    return login;
}

const char *networks_primary_address(const struct node_state *node)
{
    const struct netdev_facts *primary = primary_of(node->of->report);

    return primary ? primary->addresses.items[0] : NULL;
}

static size_t hca_under(const struct node_state *node, const struct netdev_facts *netdev)
{
    for (size_t i = 0; netdev->hca && i < node->of->port_count; i++)
        if (text_equal(node->ports[i].of->card->name, netdev->hca) &&
            node->ports[i].of->facts->port == netdev->port)
            return i;
    return NONE;
}

/* RoCE rails are often routed, with a subnet for each link, so the rail alone is their network. */
static bool carries_roce(const struct node_state *node, const struct attachment *a)
{
    const struct hca_state *hca = a->hca == NONE ? NULL : &node->ports[a->hca];

    return hca && hca->of->facts->link_layer == LINK_ETHERNET && hca->of->gid &&
           text_equal(hca->of->gid->netdev, a->netdev->name);
}

static bool name_network(const struct node_state *node, struct attachment *a)
{
    const char *family = is_ipv6(a->address) ? "IPv6" : "IPv4";

    if (text_starts_with(a->address, "127.") || text_starts_with(a->address, "::1/"))
        return false;
    if (a->vnic)
        snprintf(a->network, sizeof a->network, "the secondary VNICs' network");
    else if (a->primary)
        snprintf(a->network, sizeof a->network, "the primary %s network", family);
    else if (carries_roce(node, a))
        snprintf(a->network, sizeof a->network, "the rail's %s network", family);
    else
        return write_subnet(a->address, a->network, sizeof a->network);
    return true;
}

static struct attachment *find_same(struct attachment *all, size_t count,
                                    const struct attachment *a)
{
    for (size_t i = 0; i < count; i++)
        if (all[i].hca == a->hca && text_equal(all[i].network, a->network))
            return &all[i];
    return NULL;
}

/* Addresses come in another order on each node. A rail uses that of its GID, or else its lowest. */
static bool is_better(const struct node_state *node, const struct attachment *a,
                      const struct attachment *kept)
{
    const struct netdev_facts *netdev;
    const char *of_gid;

    if (!carries_roce(node, a))
        return false;
    of_gid = networks_gid_address(&node->of->report->facts, node->ports[a->hca].of->gid, &netdev);
    return a->address == of_gid ||
           (kept->address != of_gid && text_compare_natural(a->address, kept->address) < 0);
}

struct attachment *networks_of(const struct node_state *node, const struct vnic *vnic,
                               size_t *count)
{
    const struct node_facts *facts = &node->of->report->facts;
    const struct netdev_facts *primary = primary_of(node->of->report);
    struct attachment *all = NULL;

    *count = 0;
    for (size_t i = 0; i < facts->netdev_count; i++) {
        const struct netdev_facts *netdev = &facts->netdevs[i];
        const char *own = vnic_address_on(vnic, netdev);
        size_t under = hca_under(node, netdev), hca = netdev == primary ? NONE : under;
        size_t rdma_hca = under != NONE && node->ports[under].use == USE_READY ? under : NONE;

        if (hca != NONE && node->ports[hca].of->facts->front_end)
            hca = NONE;
        if (!netdev->up || (hca != NONE && node->ports[hca].use != USE_READY))
            continue;
        for (size_t j = 0; j < netdev->addresses.count && *count < ATTACHMENTS_MAX; j++) {
            struct attachment a = {netdev, netdev->addresses.items[j], hca, rdma_hca,
                                   netdev == primary};
            struct attachment *same;

            a.vnic = a.address == own;
            if (!name_network(node, &a))
                continue;
            same = find_same(all, *count, &a);
            if (!same)
                *APPEND(all, *count) = a;
            else if (is_better(node, &a, same))
                *same = a;
        }
    }
    return all;
}
