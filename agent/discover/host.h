/* What discovery needs that sysfs does not hold. */
#pragma once

#include <netinet/in.h>
#include <stdint.h>

#include "common/text.h"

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

/* A prefix that a route of any table sends through an interface. */
struct host_destination {
    char *netdev;
    char *prefix; /* "198.18.0.0/16" */
};

struct host {
    char *hostname;
    char *boot_id;
    char *kernel;
    char *machine;
    char *ofed;
    char *nccl_conf;       /* the text of /etc/nccl.conf, or NULL */
    const char *ipv4_conf; /* the folder of the interfaces' sysctls, or NULL */
    bool source_routing;
    int64_t memlock_bytes;
    bool may_lock_any;
    struct host_address *addresses;
    size_t address_count;
    struct host_route *routes; /* in the kernel's order */
    size_t route_count;
    struct host_destination *destinations;
    size_t destination_count;
};

/* Describes the running machine. Never fails: what cannot be read is left unknown. */
void host_read(struct host *out);
void host_free(struct host *host);

/* For host_read: adds the running machine's routes, and whether it routes by source. */
void host_read_routes(struct host *host);

/* The release that an ofed_info script would print, or NULL. The caller frees it. */
char *host_ofed_release(const char *script);
