/* What discovery needs that sysfs does not hold. */
#pragma once

#include <netinet/in.h>
#include <stdint.h>

#include "protocol/text.h"

struct host_address {
    char *netdev;
    struct in6_addr address; /* IPv4 is mapped, as in a GID: ::ffff:198.18.1.1 */
    int prefix_bits;         /* of its own family: 24 */
};

/* A default route of the main table. */
struct host_route {
    bool ipv6;
    uint32_t metric;
    struct strings netdevs; /* several for a multipath route */
};

struct host {
    char *hostname;
    char *boot_id;
    char *kernel;
    char *machine;
    char *ofed;
    const char *ipv4_conf; /* the folder of the interfaces' sysctls, or NULL */
    bool source_routing;
    int64_t memlock_bytes;
    struct host_address *addresses;
    size_t address_count;
    struct host_route *routes; /* in the kernel's order */
    size_t route_count;
};

/* Describes the running machine. Never fails: what cannot be read is left unknown. */
void host_read(struct host *out);
void host_free(struct host *host);

/* For host_read: adds the running machine's default routes, and whether it routes by source. */
void host_read_routes(struct host *host);

/* The release that an ofed_info script would print, or NULL. The caller frees it. */
char *host_ofed_release(const char *script);
