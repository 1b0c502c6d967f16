#include "agent/discover/gids.h"

#include <arpa/inet.h>
#include <stdlib.h>

#include "agent/discover/host.h"

/* What speaks against a GID. A higher bit outweighs all lower ones together. */
enum drawback {
    IS_IPV6 = 1 << 0,
    IS_ELSEWHERE = 1 << 1, /* its interface is in another network namespace */
    IS_ROCE_V1 = 1 << 2,
    IS_LINK_LOCAL = 1 << 3,
    IS_ON_OVERLAY = 1 << 4, /* the card would send past the tunnel */
};

struct candidate {
    struct gid_facts facts;
    struct in6_addr gid;
    unsigned drawbacks;
};

struct table {
    struct folder gids, types, netdevs;
    struct candidate *candidates;
    size_t count;
};

static bool read_gid(struct folder folder, const char *name, struct in6_addr *gid)
{
    char *text = sysfs_text(folder, "%s", name);
    bool valid = text && inet_pton(AF_INET6, text, gid) == 1;

    free(text);
    return valid;
}

static bool has_interface_id(const struct in6_addr *gid)
{
    return gid->s6_addr32[2] || gid->s6_addr32[3];
}

/* An empty slot reads as zero, or from some drivers as fe80::. */
static bool is_empty(const struct in6_addr *gid)
{
    return IN6_IS_ADDR_UNSPECIFIED(gid) || (IN6_IS_ADDR_LINKLOCAL(gid) && !has_interface_id(gid));
}

static char *gid_text(const struct in6_addr *gid)
{
    char text[INET6_ADDRSTRLEN];

    return xstrdup(inet_ntop(AF_INET6, gid, text, sizeof text));
}

/* InfiniBand is addressed by LID and GID 0, so the rest of its table is of no use. */
static void read_infiniband(struct folder folder, struct port_facts *port)
{
    struct in6_addr gid;

    if (!read_gid(folder, "gids/0", &gid))
        return;
    port->guid = address_guid(gid.s6_addr + 8);
    if (!has_interface_id(&gid))
        return;
    *APPEND(port->gids, port->gid_count) =
        (struct gid_facts){.index = 0, .gid = gid_text(&gid), .type = GID_INFINIBAND};
    port->gid_index = 0;
    port->subnet = address_subnet(&gid, 64);
    port->gids[0].subnet = xstrdup(port->subnet);
}

/* A kernel that names no type knows only RoCE v1. */
static enum gid_type read_roce_type(const struct table *table, const char *name)
{
    char *text = sysfs_text(table->types, "%s", name);
    enum gid_type type = text_equal(text, "RoCE v2") ? GID_ROCE_V2 : GID_ROCE_V1;

    free(text);
    return type;
}

static void read_slot(struct table *table, const char *name, bool iwarp, struct port_facts *port)
{
    int index = sysfs_index(name);
    struct in6_addr gid;
    bool readable = read_gid(table->gids, name, &gid);
    char *netdev;

    if (index == UNKNOWN || (readable && is_empty(&gid)))
        return;
    netdev = sysfs_text(table->netdevs, "%s", name);
    if (netdev && !strings_contain(&port->netdevs, netdev))
        strings_add(&port->netdevs, netdev);
    if (!readable) {
        free(netdev);
        return;
    }
    if (!port->guid && !iwarp && IN6_IS_ADDR_LINKLOCAL(&gid))
        port->guid = address_guid(gid.s6_addr + 8);
    *APPEND(table->candidates, table->count) = (struct candidate){
        .facts = {.index = index,
                  .gid = gid_text(&gid),
                  .type = iwarp ? GID_IWARP : read_roce_type(table, name),
                  .netdev = netdev},
        .gid = gid,
    };
}

static unsigned find_drawbacks(const struct discovery *discovery, const struct candidate *candidate)
{
    const char *netdev = candidate->facts.netdev;

    return (IN6_IS_ADDR_V4MAPPED(&candidate->gid) ? 0u : IS_IPV6) |
           (netdev_find(discovery->node, netdev) ? 0u : IS_ELSEWHERE) |
           (candidate->facts.type == GID_ROCE_V1 ? IS_ROCE_V1 : 0u) |
           (address_is_link_local(&candidate->gid) ? IS_LINK_LOCAL : 0u) |
           (strings_contain(&discovery->overlays, netdev) ? IS_ON_OVERLAY : 0u);
}

static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;

    if (a->drawbacks != b->drawbacks)
        return a->drawbacks < b->drawbacks ? -1 : 1;
    return a->facts.index - b->facts.index;
}

/* An iWARP GID is a MAC address, so there the interface's first address counts. */
static char *find_subnet(const struct host *host, const struct candidate *gid)
{
    for (size_t i = 0; i < host->address_count; i++) {
        const struct host_address *own = &host->addresses[i];

        if (text_equal(own->netdev, gid->facts.netdev) && !address_is_link_local(&own->address) &&
            (gid->facts.type == GID_IWARP || IN6_ARE_ADDR_EQUAL(&own->address, &gid->gid)))
            return address_subnet(&own->address, own->prefix_bits);
    }
    return NULL;
}

static void rank(const struct discovery *discovery, struct table *table, struct port_facts *port)
{
    if (table->count == 0)
        return;
    for (size_t i = 0; i < table->count; i++)
        table->candidates[i].drawbacks = find_drawbacks(discovery, &table->candidates[i]);
    array_sort(table->candidates, table->count, sizeof *table->candidates, compare_candidates);
    for (size_t i = 0; i < table->count; i++) {
        struct candidate *candidate = &table->candidates[i];

        candidate->facts.rank = (int)candidate->drawbacks;
        candidate->facts.subnet = find_subnet(discovery->host, candidate);
        *APPEND(port->gids, port->gid_count) = candidate->facts;
    }
    port->gid_index = port->gids[0].index;
    port->subnet = xstrdup(port->gids[0].subnet);
}

static void read_ethernet(const struct discovery *discovery, struct folder folder, bool iwarp,
                          struct port_facts *port)
{
    struct table table = {.gids = sysfs_open(folder, "gids"),
                          .types = sysfs_open(folder, "gid_attrs/types"),
                          .netdevs = sysfs_open(folder, "gid_attrs/ndevs")};
    struct strings slots = sysfs_list(sysfs_is_open(table.gids) ? table.gids : table.netdevs, ".");

    for (size_t i = 0; i < slots.count; i++)
        read_slot(&table, slots.items[i], iwarp, port);
    rank(discovery, &table, port);
    free(table.candidates);
    strings_free(&slots);
    sysfs_close(table.gids);
    sysfs_close(table.types);
    sysfs_close(table.netdevs);
}

/* Only a GID on Ethernet has an interface, which tells the two apart without `link_layer`. */
static enum link_layer table_kind(struct folder folder, const struct port_facts *port)
{
    enum link_layer kind = port->link_layer;
    char *netdev;

    if (kind != LINK_LAYER_UNREAD)
        return kind;
    netdev = sysfs_text(folder, "gid_attrs/ndevs/0");
    kind = netdev ? LINK_ETHERNET : LINK_INFINIBAND;
    free(netdev);
    return kind;
}

void gids_read(const struct discovery *discovery, struct folder folder, bool iwarp,
               struct port_facts *port)
{
    enum link_layer kind = table_kind(folder, port);

    if (kind == LINK_INFINIBAND)
        read_infiniband(folder, port);
    else if (kind == LINK_ETHERNET)
        read_ethernet(discovery, folder, iwarp, port);
}
