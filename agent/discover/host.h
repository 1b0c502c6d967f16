/* What discovery needs that sysfs does not hold. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/text.h"
#include "protocol/facts.h"

/* Addresses of both families in the form that a GID gives them: IPv4 is mapped into IPv6. */

/* fe80::/10 or 169.254.0.0/16. */
bool address_is_link_local(const struct in6_addr *address);

/* "198.18.1.1/24". The caller frees it. */
char *address_text(const struct in6_addr *address, int prefix_bits);

/* "198.18.1.0/24". The caller frees it. */
char *address_subnet(const struct in6_addr *address, int prefix_bits);

/* Eight bytes as sysfs writes a GUID: "0015:5dff:fd33:ff5f". The caller frees it. */
char *address_guid(const uint8_t bytes[8]);

/* `text` is that of /etc/nccl.conf, or NULL. What it does not set is left as it is. */
void nccl_conf_parse(const char *text, struct nccl_facts *out);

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

/* The release that an ofed_info script would print, or NULL. The caller frees it. */
char *host_ofed_release(const char *script);
