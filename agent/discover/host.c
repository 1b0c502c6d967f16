#include "agent/discover/host.h"

#include <ifaddrs.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include "agent/os/limits.h"
#include "common/file.h"
#include "protocol/schema.h"

enum {
    FILE_MAX = 1 << 20
};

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
    host_read_routes(out);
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
