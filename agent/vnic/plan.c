#include "agent/vnic/plan.h"

#include "common/address.h"

#include <stdio.h>
#include <string.h>

static bool has_mac(const struct interface *interface, const char *text)
{
    unsigned char mac[6];

    return mac_parse(text, mac) && memcmp(mac, interface->mac, sizeof mac) == 0;
}

/* The interface with that MAC and VLAN, where 0 is none. */
static const struct interface *find(const struct network *network, const char *mac, int vlan)
{
    for (size_t i = 0; i < network->interface_count; i++) {
        const struct interface *interface = &network->interfaces[i];

        if (has_mac(interface, mac) && interface->vlan == vlan && !interface->enslaved)
            return interface;
    }
    return NULL;
}

static bool is_in_use(const struct network *network, const struct interface *interface)
{
    for (size_t i = 0; i < network->interface_count; i++)
        if (network->interfaces[i].parent == interface->index && network->interfaces[i].up)
            return true;
    return interface->up && interface->addressed;
}

bool plan_keeps(const struct network *network, const struct change *change)
{
    const struct interface *interface = network_interface(network, change->index);

    return (change->kind == CHANGE_MTU || change->kind == CHANGE_UP) && interface &&
           is_in_use(network, interface);
}

static struct change *add(struct changes *changes, enum change_kind kind,
                          const struct interface *on, const char *text, int number)
{
    struct change *change = APPEND(changes->items, changes->count);

    *change = (struct change){kind, on->index, xstrdup(on->name), xstrdup(text), number, on->mtu};
    return change;
}

/* A new MTU resets many NICs, so one that is in use keeps its own. Returns the MTU it will have. */
static int raise_link(const struct network *network, const struct interface *interface, int mtu,
                      struct changes *out)
{
    if (mtu <= 0 || is_in_use(network, interface))
        mtu = interface->mtu;
    if (mtu != interface->mtu)
        add(out, CHANGE_MTU, interface, NULL, mtu);
    if (!interface->up)
        add(out, CHANGE_UP, interface, NULL, 0);
    return mtu;
}

/* Describes the VLAN's interface as it will be when it has just been made. */
static struct interface make_vlan(const struct interface *parent, int parent_mtu,
                                  const struct vnic *vnic, struct changes *out)
{
    struct interface made = {.index = parent->index, .mtu = parent_mtu};

    snprintf(made.name, sizeof made.name, "vnic%u.%u", (unsigned)parent->index % 1000000,
             (unsigned)vnic->vlan % 4096);
    add(out, CHANGE_VLAN, &made, vnic->mac, vnic->vlan);
    made.index = UNKNOWN;
    return made;
}

/* The interface that carries the VLAN, whose own is `own` if that is there already. */
static const struct interface *find_parent(const struct network *network, const struct vnic *vnic,
                                           const struct interface *own)
{
    const struct interface *parent;

    if (vnic->vlan <= 0)
        return NULL;
    if (own)
        return network_interface(network, own->parent);
    parent = find(network, vnic->mac, 0);
    return parent ? parent : find(network, vnic->parent_mac, 0);
}

static void add_routing(const struct network *network, const struct interface *interface,
                        const struct vnic *vnic, struct changes *out)
{
    int table = PLAN_FIRST_TABLE;

    while (network_uses_table(network, (uint32_t)table))
        table++;
    add(out, CHANGE_ADDRESS, interface, vnic->address, 0);
    add(out, CHANGE_SUBNET, interface, vnic->address, table);
    if (vnic->gateway)
        add(out, CHANGE_GATEWAY, interface, vnic->gateway, table);
    add(out, CHANGE_RULE, interface, vnic->address, table);
}

/* Whoever gave it the address has also chosen its MTU and routes. */
static int plan_configured(const struct interface *holder, const struct vnic *vnic,
                           struct changes *out, struct error *err)
{
    if (!has_mac(holder, vnic->mac))
        return error_set(err, "its address %s is taken by %s, whose MAC is not %s", vnic->address,
                         holder->name, vnic->mac);
    if (!holder->up)
        add(out, CHANGE_UP, holder, NULL, 0);
    return 1;
}

int plan_vnic(const struct network *network, const struct vnic *vnic, struct changes *out,
              struct error *err)
{
    const struct interface *primary = network_interface(network, network->primary), *holder;
    const struct interface *own = find(network, vnic->mac, vnic->vlan > 0 ? vnic->vlan : 0);
    const struct interface *parent = find_parent(network, vnic, own);
    int mtu = vnic->mtu <= 0 && primary ? primary->mtu : vnic->mtu, most = 0;
    struct interface interface;
    struct prefix address;

    *out = (struct changes){0};
    prefix_parse(vnic->address, &address);
    if ((holder = network_holder(network, &address)))
        return plan_configured(holder, vnic, out, err);
    if (!own && !parent)
        return 0;
    if (parent)
        most = raise_link(network, parent, mtu > parent->mtu ? mtu : 0, out);
    interface = own ? *own : make_vlan(parent, most, vnic, out);
    raise_link(network, &interface, parent && mtu > most ? most : mtu, out);
    add_routing(network, &interface, vnic, out);
    return 1;
}
