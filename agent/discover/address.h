/* Addresses of both families in the form that a GID gives them: IPv4 is mapped into IPv6. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>

/* fe80::/10 or 169.254.0.0/16. */
bool address_is_link_local(const struct in6_addr *address);

/* "198.18.1.1/24". The caller frees it. */
char *address_text(const struct in6_addr *address, int prefix_bits);

/* "198.18.1.0/24". The caller frees it. */
char *address_subnet(const struct in6_addr *address, int prefix_bits);

/* Eight bytes as sysfs writes a GUID: "0015:5dff:fd33:ff5f". The caller frees it. */
char *address_guid(const uint8_t bytes[8]);
