#include "agent/vnic/network.h"

#include <linux/fib_rules.h>
#include <linux/rtnetlink.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/os/netlink.h"
#include "common/address.h"

static int vlan_of(struct span attributes)
{
    struct span about = netlink_find(attributes, IFLA_LINKINFO);
    char kind[sizeof "vlan"];
    uint16_t vlan = 0;

    if (netlink_copy(about, IFLA_INFO_KIND, kind, sizeof kind) &&
        memcmp(kind, "vlan", sizeof kind) == 0)
        netlink_copy(netlink_find(about, IFLA_INFO_DATA), IFLA_VLAN_ID, &vlan, sizeof vlan);
    return vlan;
}

static void on_link(struct span payload, void *user)
{
    struct network *network = user;
    struct ifinfomsg head;
    struct span all = netlink_head(payload, &head, sizeof head),
                name = netlink_find(all, IFLA_IFNAME);
    struct interface *interface = APPEND(network->interfaces, network->interface_count);

    *interface = (struct interface){.index = head.ifi_index,
                                    .up = head.ifi_flags & IFF_UP,
                                    .running = head.ifi_flags & IFF_RUNNING,
                                    .enslaved = netlink_find(all, IFLA_MASTER).at != NULL,
                                    .vlan = vlan_of(all)};
    snprintf(interface->name, sizeof interface->name, "%.*s", (int)name.length,
             name.at ? name.at : "");
    if (netlink_find(all, IFLA_ADDRESS).length == sizeof interface->mac)
        netlink_copy(all, IFLA_ADDRESS, interface->mac, sizeof interface->mac);
    netlink_copy(all, IFLA_MTU, &interface->mtu, sizeof interface->mtu);
    if (!netlink_find(all, IFLA_LINK_NETNSID).at)
        netlink_copy(all, IFLA_LINK, &interface->parent, sizeof interface->parent);
}

static void on_address(struct span payload, void *user)
{
    struct network *network = user;
    struct ifaddrmsg head;
    struct span all = netlink_head(payload, &head, sizeof head);
    struct prefix prefix = {head.ifa_family, head.ifa_family == AF_INET ? 4 : 16,
                            .bits = head.ifa_prefixlen};

    if (head.ifa_scope == RT_SCOPE_LINK ||
        (!netlink_copy(all, IFA_LOCAL, prefix.bytes, prefix.size) &&
         !netlink_copy(all, IFA_ADDRESS, prefix.bytes, prefix.size)))
        return;
    *APPEND(network->addresses, network->address_count) =
        (struct interface_address){prefix, (int)head.ifa_index};
    for (size_t i = 0; i < network->interface_count; i++)
        network->interfaces[i].addressed |= network->interfaces[i].index == (int)head.ifa_index;
}

static void note_table(struct network *network, struct span all, int type)
{
    uint32_t table;

    if (netlink_copy(all, type, &table, sizeof table) && !network_uses_table(network, table))
        *APPEND(network->tables, network->table_count) = table;
}

/* The kernel lists IPv4 first, and of equal routes the one that it takes. */
static void on_route(struct span payload, void *user)
{
    struct network *network = user;
    struct rtmsg head;
    struct span all = netlink_head(payload, &head, sizeof head);

    note_table(network, all, RTA_TABLE);
    if (!network->primary && head.rtm_table == RT_TABLE_MAIN && head.rtm_type == RTN_UNICAST &&
        head.rtm_dst_len == 0)
        netlink_copy(all, RTA_OIF, &network->primary, sizeof network->primary);
}

static void on_rule(struct span payload, void *user)
{
    note_table(user, netlink_skip(payload, sizeof(struct fib_rule_hdr)), FRA_TABLE);
}

int network_read(struct network *out, struct error *err)
{
    static const struct {
        uint16_t type;
        size_t head_size;
        netlink_answer_fn *on_answer;
        const char *what;
    } dumps[] = {
        {RTM_GETLINK, sizeof(struct ifinfomsg), on_link, "interfaces"},
        {RTM_GETADDR, sizeof(struct ifaddrmsg), on_address, "addresses"},
        {RTM_GETROUTE, sizeof(struct rtmsg), on_route, "routes"},
        {RTM_GETRULE, sizeof(struct fib_rule_hdr), on_rule, "routing rules"},
    };

    *out = (struct network){0};
    for (size_t i = 0; i < COUNT_OF(dumps); i++) {
        int status = netlink_dump(dumps[i].type, dumps[i].head_size, dumps[i].on_answer, out);

        if (status != 0)
            return error_errno(err, status, "the kernel does not list its %s", dumps[i].what);
    }
    return 0;
}

const struct interface *network_interface(const struct network *network, int index)
{
    for (size_t i = 0; i < network->interface_count; i++)
        if (network->interfaces[i].index == index)
            return &network->interfaces[i];
    return NULL;
}

const struct interface *network_holder(const struct network *network, const struct prefix *address)
{
    for (size_t i = 0; i < network->address_count; i++)
        if (prefix_same_host(&network->addresses[i].prefix, address))
            return network_interface(network, network->addresses[i].index);
    return NULL;
}

bool network_uses_table(const struct network *network, uint32_t table)
{
    for (size_t i = 0; i < network->table_count; i++)
        if (network->tables[i] == table)
            return true;
    return false;
}

void network_free(struct network *network)
{
    free(network->interfaces);
    free(network->addresses);
    free(network->tables);
    *network = (struct network){0};
}
