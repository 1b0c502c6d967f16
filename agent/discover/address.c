#include "agent/discover/address.h"

#include <arpa/inet.h>

#include "common/alloc.h"

enum {
    IPV4_AT = 12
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
