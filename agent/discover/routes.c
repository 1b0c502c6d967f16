/*
 * Default routes, by netlink. /proc/net/ipv6_route will not do: it mixes all tables without naming
 * them, and a RoCE rail often has a default route in a table of its own.
 */
#include <errno.h>
#include <linux/fib_rules.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/discover/host.h"
#include "protocol/alloc.h"

enum {
    REPLY_MAX = 32768,
    REPLY_TIMEOUT_S = 5
};

static size_t aligned(size_t length)
{
    return (length + 3) & ~(size_t)3;
}

static void add_netdev(struct host_route *route, unsigned index)
{
    char name[IF_NAMESIZE];

    if (if_indextoname(index, name))
        strings_add(&route->netdevs, name);
}

static void add_next_hops(struct host_route *route, const char *hops, size_t length)
{
    struct rtnexthop hop;

    for (size_t at = 0; at + sizeof hop <= length; at += aligned(hop.rtnh_len)) {
        memcpy(&hop, hops + at, sizeof hop);
        if (hop.rtnh_len < sizeof hop)
            return;
        add_netdev(route, (unsigned)hop.rtnh_ifindex);
    }
}

static void read_attributes(struct host_route *route, const char *attributes, size_t length)
{
    struct rtattr head;

    for (size_t at = 0; at + sizeof head <= length; at += aligned(head.rta_len)) {
        const char *value = attributes + at + sizeof head;
        uint32_t number;

        memcpy(&head, attributes + at, sizeof head);
        if (head.rta_len < sizeof head || at + head.rta_len > length)
            return;
        if (head.rta_len < sizeof head + sizeof number)
            continue;
        memcpy(&number, value, sizeof number);
        if (head.rta_type == RTA_OIF)
            add_netdev(route, number);
        else if (head.rta_type == RTA_PRIORITY)
            route->metric = number;
        else if (head.rta_type == RTA_MULTIPATH)
            add_next_hops(route, value, head.rta_len - sizeof head);
    }
}

static void read_route(struct host *host, const char *payload, size_t length)
{
    struct host_route *route;
    struct rtmsg head;

    if (length < sizeof head)
        return;
    memcpy(&head, payload, sizeof head);
    if (head.rtm_table != RT_TABLE_MAIN || head.rtm_type != RTN_UNICAST || head.rtm_dst_len != 0 ||
        head.rtm_src_len != 0 || (head.rtm_family != AF_INET && head.rtm_family != AF_INET6))
        return;
    route = APPEND(host->routes, host->route_count);
    route->ipv6 = head.rtm_family == AF_INET6;
    read_attributes(route, payload + sizeof head, length - sizeof head);
}

static void read_rule(struct host *host, const char *payload, size_t length)
{
    struct fib_rule_hdr head;

    if (length < sizeof head)
        return;
    memcpy(&head, payload, sizeof head);
    host->source_routing |= head.family == AF_INET && head.src_len > 0;
}

/* Returns whether more replies follow. */
static bool read_reply(struct host *host, const char *reply, size_t length)
{
    struct nlmsghdr head;

    for (size_t at = 0; at + sizeof head <= length; at += aligned(head.nlmsg_len)) {
        memcpy(&head, reply + at, sizeof head);
        if ((head.nlmsg_type != RTM_NEWROUTE && head.nlmsg_type != RTM_NEWRULE) ||
            head.nlmsg_len < sizeof head || at + head.nlmsg_len > length)
            return false;
        (head.nlmsg_type == RTM_NEWRULE ? read_rule : read_route)(host, reply + at + sizeof head,
                                                                  head.nlmsg_len - sizeof head);
    }
    return true;
}

/* The heads of routes and of rules have one size. */
static void read_all(struct host *host, uint16_t request_type)
{
    const struct {
        struct nlmsghdr head;
        struct rtmsg all_families;
    } request = {.head = {.nlmsg_len = sizeof request,
                          .nlmsg_type = request_type,
                          .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP}};
    const struct timeval timeout = {.tv_sec = REPLY_TIMEOUT_S};
    int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
    char reply[REPLY_MAX];
    bool more;

    if (fd < 0)
        return;
    more = setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) == 0 &&
           send(fd, &request, sizeof request, 0) > 0;
    while (more) {
        ssize_t length = TEMP_FAILURE_RETRY(recv(fd, reply, sizeof reply, 0));

        more = length > 0 && read_reply(host, reply, (size_t)length);
    }
    close(fd);
}

void host_read_routes(struct host *host)
{
    read_all(host, RTM_GETROUTE);
    read_all(host, RTM_GETRULE);
}
