/* The node's interfaces, addresses and routing tables as they are now. It takes no privilege. */
#pragma once

#include <net/if.h>

#include "common/address.h"
#include "protocol/provision.h"

struct interface {
    int index;
    char name[IF_NAMESIZE];
    unsigned char mac[6];
    int mtu;
    bool up;
    bool running;
    bool enslaved;  /* as is the VF behind a paravirtual NIC, which has the same MAC */
    bool addressed; /* it has an address that is not link-local */
    int vlan;       /* or 0 */
    int parent;     /* the index of the interface that it is stacked on, or 0 */
};

struct network {
    struct interface *interfaces;
    size_t interface_count;
    struct interface_address {
        struct prefix prefix;
        int index;
    } * addresses;
    size_t address_count;
    int primary;      /* the index of the default route's interface, or 0 */
    uint32_t *tables; /* those that a rule or a route names */
    size_t table_count;
};

/* The caller frees `out`, also after a failure. */
int network_read(struct network *out, struct error *err);

/* Each gives NULL if there is none. */
const struct interface *network_interface(const struct network *network, int index);
const struct interface *network_holder(const struct network *network, const struct prefix *address);

bool network_uses_table(const struct network *network, uint32_t table);

void network_free(struct network *network);
