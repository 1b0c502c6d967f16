#include "campaign/fleet/joins.h"

#include <stdlib.h>

#include "campaign/fleet/gids.h"
#include "common/address.h"
#include "common/string_map.h"
#include "protocol/provision.h"

enum {
    SPLIT_NODES_LEAST = 4,
    SPLIT_RAILS_LEAST = 2, /* With one rail, a dead spine is likelier than two fabrics. */
};

static bool is_infiniband(const struct fleet_port *port)
{
    return port->facts->link_layer == LINK_INFINIBAND;
}

bool joins_has_lid(const struct fleet_port *port)
{
    return port->fastest && is_infiniband(port) && port_is_active(port->facts) &&
           port->facts->lid > 0;
}

static bool have_other_managers(const struct fleet_port *a, const struct fleet_port *b)
{
    return joins_has_lid(a) && joins_has_lid(b) &&
           (a->facts->sm_lid != b->facts->sm_lid || !text_equal(gids_subnet(a), gids_subnet(b)));
}

/* Adds the port's address to those that were seen, and returns whether it was among them. */
static bool repeats_address(struct string_map *seen, const struct fleet_port *port)
{
    char *key;
    bool repeats;

    if (joins_has_lid(port))
        key = xasprintf("%zu %d", port->rail, port->facts->lid);
    else if (port->fastest && port->gid && port->gid->subnet && !is_infiniband(port))
        key = xasprintf("%zu %s", port->rail, port->gid->gid);
    else
        return false;
    repeats = string_map_get(seen, key, false);
    string_map_set(seen, key, true);
    free(key);
    return repeats;
}

/*
 * Separate InfiniBand fabrics mostly have the same subnet prefix, and their managers the same LID.
 * So only a probe can tell, unless the user has placed the nodes on switches.
 */
struct joins joins_survey(const struct fleet *fleet)
{
    const struct fleet_port *first[RAILS_MAX] = {NULL};
    size_t nodes = 0, rails = 0, ungrouped = 0;
    struct joins joins = {fleet};
    struct string_map seen = {0};
    bool managers_differ = false;

    for (const struct fleet_node *node = fleet->nodes;
         node < END_OF(fleet->nodes, fleet->node_count); node++) {
        nodes += node->present;
        ungrouped += node->present && node->group == NONE;
        for (size_t i = 0; node->present && i < node->port_count; i++) {
            const struct fleet_port *port = &node->ports[i];

            joins.addresses_clash |= repeats_address(&seen, port);
            if (!joins_has_lid(port))
                continue;
            rails += !first[port->rail] && port_is_chosen(port);
            first[port->rail] = first[port->rail] ? first[port->rail] : port;
            managers_differ |= have_other_managers(first[port->rail], port);
        }
    }
    joins.infiniband_is_one =
        !managers_differ && !joins.addresses_clash &&
        (!ungrouped || nodes < SPLIT_NODES_LEAST || rails < SPLIT_RAILS_LEAST);
    string_map_free(&seen);
    return joins;
}

static bool covers(const char *route, const char *subnet)
{
    struct prefix wide, narrow;

    if (!prefix_parse(route, &wide) || !prefix_parse(subnet, &narrow) ||
        wide.family != narrow.family)
        return false;
    wide.bits = narrow.bits = wide.bits < narrow.bits ? wide.bits : narrow.bits;
    wide = prefix_subnet(&wide);
    narrow = prefix_subnet(&narrow);
    return prefix_same_host(&wide, &narrow);
}

static bool has_route(const struct fleet_node *node, const struct fleet_port *port,
                      const char *subnet)
{
    const struct netdev_facts *netdev =
        port->gid ? netdev_find(&node->report->facts, port->gid->netdev) : NULL;

    for (size_t i = 0; netdev && i < netdev->routes.count; i++)
        if (covers(netdev->routes.items[i], subnet))
            return true;
    return false;
}

static bool ports_are_joined(const struct joins *joins, const struct fleet_node *node,
                             const struct fleet_port *port, const struct fleet_port *other)
{
    if (port->facts->switch_id && text_equal(port->facts->switch_id, other->facts->switch_id))
        return true;
    if (port->facts->link_layer != LINK_ETHERNET)
        return joins->infiniband_is_one;
    if (joins->addresses_clash || !port_is_active(port->facts) || !port_is_active(other->facts))
        return false;
    return text_equal(gids_subnet(port), gids_subnet(other)) ||
           (gids_subnet(other) && has_route(node, port, gids_subnet(other)));
}

/* The port of `node` that meets `port` of another node, if that is on one of the fastest rails. */
static const struct fleet_port *counterpart(const struct fleet_node *node,
                                            const struct fleet_port *port)
{
    return port->fastest ? fleet_port_on(node, port->rail) : NULL;
}

bool joins_expect(const struct joins *joins, size_t a, size_t b)
{
    const struct fleet_node *near = &joins->fleet->nodes[a], *far = &joins->fleet->nodes[b];

    for (const struct fleet_port *port = near->ports; port < END_OF(near->ports, near->port_count);
         port++)
        if (counterpart(far, port) && ports_are_joined(joins, near, port, counterpart(far, port)))
            return true;
    return false;
}

bool joins_rule_out(const struct fleet *fleet, size_t a, size_t b)
{
    const struct fleet_node *near = &fleet->nodes[a], *far = &fleet->nodes[b];
    bool differ = false;

    for (const struct fleet_port *port = near->ports; port < END_OF(near->ports, near->port_count);
         port++) {
        if (!counterpart(far, port) || !joins_has_lid(port) ||
            !joins_has_lid(counterpart(far, port)))
            continue;
        if (!have_other_managers(port, counterpart(far, port)))
            return false;
        differ = true;
    }
    return differ;
}

bool joins_explain_split(const struct joins *joins, size_t a, size_t b)
{
    const struct fleet_node *near = &joins->fleet->nodes[a], *far = &joins->fleet->nodes[b];

    for (const struct fleet_port *port = near->ports; port < END_OF(near->ports, near->port_count);
         port++)
        if (counterpart(far, port))
            return joins->addresses_clash || joins_rule_out(joins->fleet, a, b);
    return true;
}
