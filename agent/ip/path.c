#include "agent/ip/path.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "agent/os/netlink.h"

enum {
    HCA_NAME_MAX = 63
};

static int read_address(const char *text, union ip_address *out, struct error *err)
{
    *out = (union ip_address){.v6 = {0}};
    if (text && inet_pton(AF_INET, text, &out->v4.sin_addr) == 1) {
        uint32_t number = ntohl(out->v4.sin_addr.s_addr);

        out->v4.sin_family = AF_INET;
        if (number != INADDR_ANY && number != INADDR_BROADCAST && !IN_MULTICAST(number))
            return 0;
    } else if (text && inet_pton(AF_INET6, text, &out->v6.sin6_addr) == 1) {
        out->v6.sin6_family = AF_INET6;
        if (!IN6_IS_ADDR_UNSPECIFIED(&out->v6.sin6_addr) &&
            !IN6_IS_ADDR_MULTICAST(&out->v6.sin6_addr))
            return 0;
    }
    return error_set(err, "'%s' is not the IP address of one host", text ? text : "");
}

/* Each of the marks left out means something to iperf3 or UCX. */
static bool is_name(const char *text, size_t length_max)
{
    if (!text || !*text || *text == '-' || strlen(text) > length_max)
        return false;
    for (; *text; text++)
        if (!isgraph((unsigned char)*text) || strchr("/:%,^", *text))
            return false;
    return true;
}

static int check_ports(const struct ip_lane *lane, struct error *err)
{
    bool valid = lane->login_port <= UINT16_MAX && lane->listener_count <= IP_LISTENERS_MAX;

    for (size_t i = 0; valid && i < lane->listener_count; i++)
        valid = lane->listeners[i].port > 0 && lane->listeners[i].port <= UINT16_MAX;
    return valid ? 0
                 : error_set(err, "ports go from 1 to %d, and a lane has at most %d", UINT16_MAX,
                             IP_LISTENERS_MAX);
}

int ip_path_read(const struct ip_step *step, const struct ip_lane *lane, struct ip_path *out,
                 struct error *err)
{
    *out = (struct ip_path){.step = step, .lane = lane};
    if (read_address(lane->address, &out->own, err) < 0 ||
        read_address(lane->peer, &out->peer, err) < 0)
        return -1;
    if (out->own.any.sa_family != out->peer.any.sa_family)
        return error_set(err, "%s and %s are of different families", lane->address, lane->peer);
    if (!is_name(lane->netdev, IF_NAMESIZE - 1))
        return error_set(err, "'%s' is not the name of an interface",
                         lane->netdev ? lane->netdev : "");
    if (lane->hca && (!is_name(lane->hca, HCA_NAME_MAX) || lane->hca_port < 1))
        return error_set(err, "'%s' port %d is not a port of an HCA", lane->hca, lane->hca_port);
    return check_ports(lane, err);
}

bool ip_path_is_v6(const struct ip_path *path)
{
    return path->own.any.sa_family == AF_INET6;
}

bool ip_address_same_host(const union ip_address *a, const union ip_address *b)
{
    if (a->any.sa_family != b->any.sa_family)
        return false;
    return a->any.sa_family == AF_INET ? a->v4.sin_addr.s_addr == b->v4.sin_addr.s_addr
                                       : IN6_ARE_ADDR_EQUAL(&a->v6.sin6_addr, &b->v6.sin6_addr);
}

static int bind_to_netdev(int fd, const char *netdev)
{
    return setsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, netdev, (socklen_t)strlen(netdev) + 1);
}

static bool may_bind(const struct ip_path *path)
{
    int fd = socket(path->own.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool may = fd >= 0 && bind_to_netdev(fd, path->lane->netdev) == 0;

    if (fd >= 0)
        close(fd);
    return may;
}

static void on_route(struct span payload, void *index)
{
    netlink_copy(netlink_skip(payload, sizeof(struct rtmsg)), RTA_OIF, index, sizeof(unsigned));
}

/* The index of the interface by which a packet leaves that is bound to none; 0 if unknown. */
static unsigned find_route(const union ip_address *from, const union ip_address *to)
{
    bool v4 = to->any.sa_family == AF_INET;
    unsigned char bits = v4 ? 32 : 128;
    struct rtmsg route = {(unsigned char)to->any.sa_family, bits, bits};
    struct netlink_query query = {NETLINK_ROUTE, RTM_GETROUTE, NLM_F_ACK};
    unsigned index = 0;

    buffer_add(&query.body, &route, sizeof route);
    netlink_add(&query.body, RTA_SRC, v4 ? (const void *)&from->v4.sin_addr : &from->v6.sin6_addr,
                bits / 8u);
    netlink_add(&query.body, RTA_DST, v4 ? (const void *)&to->v4.sin_addr : &to->v6.sin6_addr,
                bits / 8u);
    return netlink_ask(&query, on_route, &index) == 0 ? index : 0;
}

bool ip_path_survey(struct ip_path *path, struct ip_result *out)
{
    const struct ip_lane *lane = path->lane;
    unsigned own = if_nametoindex(lane->netdev), routed;
    char name[IF_NAMESIZE];

    if (own == 0) {
        ip_result_fail(out, IP_SETUP, "the interface %s is gone", lane->netdev);
        return false;
    }
    path->bindable = may_bind(path);
    routed = find_route(&path->own, &path->peer);
    if (routed == 0 || routed == own || !if_indextoname(routed, name))
        return true;
    out->detour = xstrdup(name);
    if (text_equal(name, "lo"))
        ip_result_fail(out, IP_UNSUPPORTED, "the peer's address %s is also this node's",
                       lane->peer);
    return out->symptom == IP_FINE;
}

static socklen_t length_of(const union ip_address *address)
{
    return address->any.sa_family == AF_INET ? sizeof address->v4 : sizeof address->v6;
}

int ip_path_socket(const struct ip_path *path, struct error *err)
{
    int fd = socket(path->own.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    if (fd >= 0 && (!path->bindable || bind_to_netdev(fd, path->lane->netdev) == 0) &&
        bind(fd, &path->own.any, length_of(&path->own)) == 0)
        return fd;
    error_errno(err, errno, "cannot open a socket at %s on %s", path->lane->address,
                path->lane->netdev);
    if (fd >= 0)
        close(fd);
    return -1;
}

/* The port has the same place in both families. */
int ip_socket_port(int fd)
{
    union ip_address address = {.v6 = {0}};
    socklen_t length = sizeof address;

    getsockname(fd, &address.any, &length);
    return ntohs(address.v4.sin_port);
}

int ip_path_dial(const struct ip_path *path, int fd, int port)
{
    union ip_address to = path->peer;

    to.v4.sin_port = htons((uint16_t)port);
    return connect(fd, &to.any, length_of(&to)) == 0 || errno == EINPROGRESS ? 0 : errno;
}

int ip_socket_await(int fd, int timeout_ms)
{
    struct pollfd writable = {fd, POLLOUT, 0};
    int errnum = 0;
    socklen_t length = sizeof errnum;

    if (TEMP_FAILURE_RETRY(poll(&writable, 1, timeout_ms)) <= 0)
        return ETIMEDOUT;
    return getsockopt(fd, SOL_SOCKET, SO_ERROR, &errnum, &length) < 0 ? errno : errnum;
}
