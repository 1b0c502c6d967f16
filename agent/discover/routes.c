/*
 * Routes, by netlink. /proc/net/ipv6_route will not do: it mixes all tables without naming
 * them, and a RoCE rail often has a default route in a table of its own.
 */
#include <linux/fib_rules.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <string.h>
#include <sys/socket.h>

#include "agent/discover/address.h"
#include "agent/discover/host.h"
#include "agent/os/netlink.h"
#include "common/alloc.h"

enum {
    DESTINATIONS_MAX = 4096 /* a host that speaks BGP may have a route to every other */
};

static void add_netdev(struct host_route *route, unsigned index)
{
    char name[IF_NAMESIZE];

    if (if_indextoname(index, name))
        strings_add(&route->netdevs, name);
}

static void add_next_hops(struct host_route *route, struct span hops)
{
    for (struct rtnexthop hop; hops.length >= sizeof hop; hops = netlink_skip(hops, hop.rtnh_len)) {
        memcpy(&hop, hops.at, sizeof hop);
        if (hop.rtnh_len < sizeof hop)
            return;
        add_netdev(route, (unsigned)hop.rtnh_ifindex);
    }
}

static void read_attributes(struct host_route *route, struct span attributes)
{
    uint32_t number;

    if (netlink_copy(attributes, RTA_OIF, &number, sizeof number))
        add_netdev(route, number);
    if (netlink_copy(attributes, RTA_PRIORITY, &number, sizeof number))
        route->metric = number;
    add_next_hops(route, netlink_next(&attributes, RTA_MULTIPATH));
}

/* RTA_DST is absent from a default route. */
static void add_destination(struct host *host, const struct rtmsg *head, struct span attributes,
                            const struct strings *netdevs)
{
    struct in6_addr address = {.s6_addr = {[10] = 0xff, [11] = 0xff}};

    if (head->rtm_family == AF_INET6) {
        address = (struct in6_addr){0};
        netlink_copy(attributes, RTA_DST, &address, sizeof address);
    } else {
        netlink_copy(attributes, RTA_DST, address.s6_addr + 12, sizeof(struct in_addr));
    }
    for (size_t i = 0; i < netdevs->count && !address_is_link_local(&address) &&
                       host->destination_count < DESTINATIONS_MAX;
         i++)
        *APPEND(host->destinations, host->destination_count) = (struct host_destination){
            xstrdup(netdevs->items[i]), address_text(&address, head->rtm_dst_len)};
}

static void on_route(struct span payload, void *user)
{
    struct host *host = user;
    struct host_route route = {0};
    struct rtmsg head;
    bool main_default;

    if (payload.length < sizeof head)
        return;
    memcpy(&head, payload.at, sizeof head);
    main_default = head.rtm_table == RT_TABLE_MAIN && !head.rtm_dst_len && !head.rtm_src_len;
    if (head.rtm_type != RTN_UNICAST ||
        (head.rtm_family != AF_INET && head.rtm_family != AF_INET6) ||
        (!main_default && host->destination_count >= DESTINATIONS_MAX))
        return;
    route.ipv6 = head.rtm_family == AF_INET6;
    read_attributes(&route, netlink_skip(payload, sizeof head));
    add_destination(host, &head, netlink_skip(payload, sizeof head), &route.netdevs);
    if (main_default)
        *APPEND(host->routes, host->route_count) = route;
    else
        strings_free(&route.netdevs);
}

static void on_rule(struct span payload, void *user)
{
    struct host *host = user;
    struct fib_rule_hdr head;

    if (payload.length < sizeof head)
        return;
    memcpy(&head, payload.at, sizeof head);
    host->source_routing |= head.family == AF_INET && head.src_len > 0;
}

/* The heads of routes and of rules have one size. */
static void read_all(struct host *host, uint16_t type, netlink_answer_fn *on_answer)
{
    struct netlink_query query = {NETLINK_ROUTE, type, NLM_F_DUMP};
    const struct rtmsg all_families = {0};

    buffer_add(&query.body, &all_families, sizeof all_families);
    netlink_ask(&query, on_answer, host);
}

void host_read_routes(struct host *host)
{
    read_all(host, RTM_GETROUTE, on_route);
    read_all(host, RTM_GETRULE, on_rule);
}
