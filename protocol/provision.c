#include "protocol/provision.h"

#include <string.h>
#include <sys/socket.h>

#include "common/address.h"

#define HEX "0123456789abcdef"

enum {
    VLAN_MAX = 4094,
    MTU_MIN = 576,
    MTU_MAX = 65535,
};

static const struct field vnic_fields[] = {
    FIELD(struct vnic, mac),  FIELD(struct vnic, address), FIELD(struct vnic, gateway),
    FIELD(struct vnic, vlan), FIELD(struct vnic, mtu),     FIELD(struct vnic, parent_mac),
};
const struct schema vnic_schema = SCHEMA(struct vnic, vnic_fields);

static const struct field setup_fields[] = {
    NAME_FIELD(struct node_setup, tag),
    FIELD(struct node_setup, keep),
    OBJECT_FIELD(struct node_setup, vnic, vnic_schema),
    FIELD(struct node_setup, appear_ms),
    FIELD(struct node_setup, no_sudo),
};
const struct schema node_setup_schema = SCHEMA(struct node_setup, setup_fields);

static const struct field teardown_fields[] = {FIELD(struct node_teardown, removed)};
const struct schema node_teardown_schema = SCHEMA(struct node_teardown, teardown_fields);

static bool is_unicast_mac(const char *text)
{
    static const unsigned char zero[6];
    unsigned char mac[6];

    return mac_parse(text, mac) && !(mac[0] & 1) && memcmp(mac, zero, sizeof mac) != 0;
}

static bool is_host(const struct prefix *address)
{
    unsigned char first = address->bytes[0];

    return first != 0 && (address->family == AF_INET ? first != 127 && first < 224 : first != 0xff);
}

static int refuse(const char *key, const char *value, const char *wanted, struct error *err)
{
    if (!value)
        return error_set(err, "\"%s\" is missing", key);
    return error_set(err, "\"%s\" is '%.80s', not %s", key, value, wanted);
}

int vnic_check(const struct vnic *vnic, struct error *err)
{
    static const char a_mac[] = "a MAC address such as 02:00:17:00:12:34";
    struct prefix address, gateway;

    if (!is_unicast_mac(vnic->mac))
        return refuse("mac", vnic->mac, a_mac, err);
    if (vnic->parent_mac && !is_unicast_mac(vnic->parent_mac))
        return refuse("parent_mac", vnic->parent_mac, a_mac, err);
    if (!prefix_parse(vnic->address, &address) || !is_host(&address) || address.bits == 0 ||
        (size_t)address.bits == 8 * address.size)
        return refuse("address", vnic->address,
                      "an address with its subnet's prefix length, such as 198.18.1.98/24", err);
    if (vnic->gateway && (!prefix_parse(vnic->gateway, &gateway) || strchr(vnic->gateway, '/') ||
                          gateway.family != address.family || !is_host(&gateway)))
        return refuse("gateway", vnic->gateway, "an address of the VNIC's family", err);
    if (vnic->vlan > VLAN_MAX)
        return error_set(err, "\"vlan\" is %d, not from 0 to %d", vnic->vlan, VLAN_MAX);
    if (vnic->mtu > 0 && (vnic->mtu < MTU_MIN || vnic->mtu > MTU_MAX))
        return error_set(err, "\"mtu\" is %d, not from %d to %d", vnic->mtu, MTU_MIN, MTU_MAX);
    return 0;
}

const char *vnic_address_on(const struct vnic *vnic, const struct netdev_facts *netdev)
{
    struct prefix wanted, held;

    if (!prefix_parse(vnic->address, &wanted))
        return NULL;
    for (size_t i = 0; i < netdev->addresses.count; i++)
        if (prefix_parse(netdev->addresses.items[i], &held) && prefix_same_host(&held, &wanted))
            return netdev->addresses.items[i];
    return NULL;
}

static void mark_port(struct node_facts *facts, const struct netdev_facts *netdev)
{
    for (size_t h = 0; h < facts->hca_count; h++)
        for (size_t p = 0; p < facts->hcas[h].port_count; p++)
            if (text_equal(facts->hcas[h].name, netdev->hca) &&
                facts->hcas[h].ports[p].port == netdev->port)
                facts->hcas[h].ports[p].front_end = facts->hcas[h].ports[p].vnic = true;
}

void vnic_mark_front_end(const struct vnic *vnic, struct node_facts *facts)
{
    for (size_t i = 0; i < facts->netdev_count; i++)
        if (vnic_address_on(vnic, &facts->netdevs[i]))
            mark_port(facts, &facts->netdevs[i]);
}

int tag_check(const char *tag, struct error *err)
{
    size_t start = strlen(TAG_PREFIX);

    if (text_starts_with(tag, TAG_PREFIX) && strspn(tag + start, HEX) == TAG_DIGITS &&
        tag[start + TAG_DIGITS] == '\0')
        return 0;
    return error_set(err, "'%.80s' is not a campaign's tag", tag);
}
