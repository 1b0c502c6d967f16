#include "agent/discover/host.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <linux/fib_rules.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/utsname.h>

#include "agent/os/limits.h"
#include "agent/os/netlink.h"
#include "common/alloc.h"
#include "common/file.h"
#include "common/schema.h"

enum {
    IPV4_AT = 12,
    FILE_MAX = 1 << 20,
    DESTINATIONS_MAX = 4096, /* a host that speaks BGP may have a route to every other */
};

bool address_is_link_local(const struct in6_addr *address)
{
    if (IN6_IS_ADDR_V4MAPPED(address))
        return address->s6_addr[IPV4_AT] == 169 && address->s6_addr[IPV4_AT + 1] == 254;
    return IN6_IS_ADDR_LINKLOCAL(address);
}

char *address_text(const struct in6_addr *address, int prefix_bits)
{
    char text[INET6_ADDRSTRLEN];

    if (IN6_IS_ADDR_V4MAPPED(address))
        inet_ntop(AF_INET, address->s6_addr + IPV4_AT, text, sizeof text);
    else
        inet_ntop(AF_INET6, address, text, sizeof text);
    return xasprintf("%s/%d", text, prefix_bits);
}

char *address_subnet(const struct in6_addr *address, int prefix_bits)
{
    struct in6_addr subnet = *address;

    for (int bit = prefix_bits + (IN6_IS_ADDR_V4MAPPED(address) ? IPV4_AT * 8 : 0); bit < 128;
         bit++)
        subnet.s6_addr[bit / 8] &= (uint8_t) ~(0x80u >> bit % 8);
    return address_text(&subnet, prefix_bits);
}

char *address_guid(const uint8_t bytes[8])
{
    return xasprintf("%02x%02x:%02x%02x:%02x%02x:%02x%02x", bytes[0], bytes[1], bytes[2], bytes[3],
                     bytes[4], bytes[5], bytes[6], bytes[7]);
}

/*
 * Routes, by netlink. /proc/net/ipv6_route will not do: it mixes all tables without naming
 * them, and a RoCE rail often has a default route in a table of its own.
 */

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
    struct span attributes = netlink_head(payload, &head, sizeof head);
    bool main_default = head.rtm_table == RT_TABLE_MAIN && !head.rtm_dst_len && !head.rtm_src_len;

    if (head.rtm_type != RTN_UNICAST ||
        (head.rtm_family != AF_INET && head.rtm_family != AF_INET6) ||
        (!main_default && host->destination_count >= DESTINATIONS_MAX))
        return;
    route.ipv6 = head.rtm_family == AF_INET6;
    read_attributes(&route, attributes);
    add_destination(host, &head, attributes, &route.netdevs);
    if (main_default)
        *APPEND(host->routes, host->route_count) = route;
    else
        strings_free(&route.netdevs);
}

static void on_rule(struct span payload, void *user)
{
    struct host *host = user;
    struct fib_rule_hdr head;

    netlink_head(payload, &head, sizeof head);
    host->source_routing |= head.family == AF_INET && head.src_len > 0;
}

/* As in NCCL, the first line for a name counts, and a number may be in any of C's bases. */
static void read_setting(const char *text, const char *assignment, long most, int *out)
{
    const char *line = text;
    char *end;
    long value;

    while (line && !text_starts_with(line, assignment))
        line = strchr(line, '\n') ? strchr(line, '\n') + 1 : NULL;
    if (!line)
        return;
    line += strlen(assignment);
    value = strtol(line, &end, 0);
    if (end > line && !memchr(line, '\n', (size_t)(end - line)) && value >= 0 && value <= most)
        *out = (int)value;
}

void nccl_conf_parse(const char *text, struct nccl_facts *out)
{
    read_setting(text, "NCCL_IB_TC=", 255, &out->tos);
    read_setting(text, "NCCL_IB_SL=", 15, &out->sl);
    read_setting(text, "NCCL_IB_GID_INDEX=", 255, &out->gid_index);
}

static char *read_text(const char *path)
{
    struct buffer content = {0};
    struct error err;
    char *text = NULL;

    if (file_read(path, FILE_MAX, &content, &err) == 0 && content.data)
        text = xstrdup(text_trim(content.data));
    buffer_free(&content);
    return text;
}

char *host_ofed_release(const char *script)
{
    static const char pattern[] =
        "(MLNX_OFED_LINUX|OFED|OFED-internal|mlnx-en)-[0-9][-.0-9A-Za-z]*";
    char *release = NULL;
    regmatch_t match;
    regex_t regex;

    if (!script || regcomp(&regex, pattern, REG_EXTENDED) != 0)
        return NULL;
    if (regexec(&regex, script, 1, &match, 0) == 0)
        release = xstrndup(script + match.rm_so, (size_t)(match.rm_eo - match.rm_so));
    regfree(&regex);
    return release;
}

static int64_t read_memlock_bytes(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_MEMLOCK, &limit) < 0)
        return UNKNOWN;
    return limit.rlim_max > INT64_MAX ? INT64_MAX : (int64_t)limit.rlim_max;
}

static struct in6_addr as_ipv6(const struct sockaddr *address)
{
    struct in6_addr mapped = {.s6_addr = {[10] = 0xff, [11] = 0xff}};

    if (address->sa_family == AF_INET6)
        return ((const struct sockaddr_in6 *)address)->sin6_addr;
    memcpy(mapped.s6_addr + 12, &((const struct sockaddr_in *)address)->sin_addr, 4);
    return mapped;
}

static int count_prefix_bits(const struct sockaddr *netmask)
{
    struct in6_addr mask = as_ipv6(netmask);
    int bits = 0;

    for (size_t i = netmask->sa_family == AF_INET ? 12 : 0; i < sizeof mask.s6_addr; i++)
        bits += __builtin_popcount(mask.s6_addr[i]);
    return bits;
}

static void read_addresses(struct host *host)
{
    struct ifaddrs *list;

    if (getifaddrs(&list) < 0)
        return;
    for (const struct ifaddrs *at = list; at; at = at->ifa_next) {
        if (!at->ifa_addr || !at->ifa_netmask ||
            (at->ifa_addr->sa_family != AF_INET && at->ifa_addr->sa_family != AF_INET6))
            continue;
        *APPEND(host->addresses, host->address_count) = (struct host_address){
            .netdev = xstrndup(at->ifa_name, strcspn(at->ifa_name, ":")), /* "eth0:1" is eth0. */
            .address = as_ipv6(at->ifa_addr),
            .prefix_bits = count_prefix_bits(at->ifa_netmask),
        };
    }
    freeifaddrs(list);
}

void host_read(struct host *out)
{
    /* The installer writes the release into this script, and into no file of its own. */
    char *ofed_info = read_text("/usr/bin/ofed_info");
    struct utsname system;

    *out = (struct host){
        .boot_id = read_text("/proc/sys/kernel/random/boot_id"),
        .ofed = host_ofed_release(ofed_info),
        .nccl_conf = read_text("/etc/nccl.conf"),
        .ipv4_conf = "/proc/sys/net/ipv4/conf",
        .memlock_bytes = read_memlock_bytes(),
        .may_lock_any = limits_memlock_bytes() == INT64_MAX,
    };
    free(ofed_info);
    if (uname(&system) == 0) {
        out->hostname = xstrdup(system.nodename);
        out->kernel = xstrdup(system.release);
        out->machine = xstrdup(system.machine);
    }
    read_addresses(out);
    netlink_dump(RTM_GETROUTE, sizeof(struct rtmsg), on_route, out);
    netlink_dump(RTM_GETRULE, sizeof(struct fib_rule_hdr), on_rule, out);
}

void host_free(struct host *host)
{
    for (size_t i = 0; i < host->address_count; i++)
        free(host->addresses[i].netdev);
    for (size_t i = 0; i < host->route_count; i++)
        strings_free(&host->routes[i].netdevs);
    for (size_t i = 0; i < host->destination_count; i++) {
        free(host->destinations[i].netdev);
        free(host->destinations[i].prefix);
    }
    free(host->destinations);
    free(host->nccl_conf);
    free(host->addresses);
    free(host->routes);
    free(host->hostname);
    free(host->boot_id);
    free(host->kernel);
    free(host->machine);
    free(host->ofed);
    *host = (struct host){.memlock_bytes = UNKNOWN};
}
