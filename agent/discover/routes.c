/*
 * Default routes, by netlink. /proc/net/ipv6_route will not do: it mixes all tables without naming
 * them, and a RoCE rail often has a default route in a table of its own.
 */
#include <linux/fib_rules.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <string.h>
#include <sys/socket.h>

#include "agent/discover/host.h"
#include "agent/discover/netlink_query.h"
#include "protocol/alloc.h"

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

static void on_route(struct span payload, void *user)
{
    struct host *host = user;
    struct host_route *route;
    struct rtmsg head;

    if (payload.length < sizeof head)
        return;
    memcpy(&head, payload.at, sizeof head);
    if (head.rtm_table != RT_TABLE_MAIN || head.rtm_type != RTN_UNICAST || head.rtm_dst_len != 0 ||
        head.rtm_src_len != 0 || (head.rtm_family != AF_INET && head.rtm_family != AF_INET6))
        return;
    route = APPEND(host->routes, host->route_count);
    route->ipv6 = head.rtm_family == AF_INET6;
    read_attributes(route, netlink_skip(payload, sizeof head));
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
