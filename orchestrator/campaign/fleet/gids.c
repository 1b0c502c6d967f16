/*
 * A port with several addresses lists them in the order in which they were added, which differs
 * between nodes. So each takes the subnet that the fleet uses most, and of equals the lowest
 * address.
 */
#include "campaign/fleet/gids.h"

#include "common/string_map.h"

static bool is_pinned(const struct fleet_node *node, const struct gid_facts *gid)
{
    return gid->index == node->report->facts.nccl.gid_index;
}

static bool is_candidate(const struct fleet_node *node, const struct fleet_port *port,
                         const struct gid_facts *gid)
{
    return gid->subnet && (gid->rank == port->facts->gids[0].rank || is_pinned(node, gid));
}

/* The subnet that a node's NCCL settings point to counts twice. */
static void count_subnets(const struct fleet_node *node, const struct fleet_port *port,
                          struct string_map *uses)
{
    for (size_t i = 0; i < port->facts->gid_count; i++) {
        const struct gid_facts *gid = &port->facts->gids[i];

        if (is_candidate(node, port, gid))
            string_map_set(uses, gid->subnet,
                           string_map_get(uses, gid->subnet, 0) + 1 + is_pinned(node, gid));
    }
}

static bool is_better(const struct fleet_node *node, const struct string_map *uses,
                      const struct gid_facts *gid, const struct gid_facts *best)
{
    size_t own = string_map_get(uses, gid->subnet, 0);
    size_t other = best->subnet ? string_map_get(uses, best->subnet, 0) : 0;
    int order = text_compare_natural(gid->gid, best->gid);

    if (own != other)
        return own > other;
    return order ? order < 0 : is_pinned(node, gid);
}

static void choose(const struct fleet_node *node, struct fleet_port *port,
                   const struct string_map *uses)
{
    port->gid = port->facts->gid_count ? port->facts->gids : NULL;
    for (size_t i = 1; i < port->facts->gid_count; i++) {
        const struct gid_facts *gid = &port->facts->gids[i];

        if (is_candidate(node, port, gid) && is_better(node, uses, gid, port->gid))
            port->gid = gid;
    }
}

void gids_choose(struct fleet *fleet)
{
    struct fleet_node *end = END_OF(fleet->nodes, fleet->node_count);
    struct string_map uses = {0};

    for (const struct fleet_node *node = fleet->nodes; node < end; node++)
        for (size_t i = 0; i < node->port_count; i++)
            if (node->ports[i].facts->link_layer == LINK_ETHERNET)
                count_subnets(node, &node->ports[i], &uses);
    for (struct fleet_node *node = fleet->nodes; node < end; node++)
        for (size_t i = 0; i < node->port_count; i++)
            choose(node, &node->ports[i], &uses);
    string_map_free(&uses);
}

const char *gids_subnet(const struct fleet_port *port)
{
    return port->gid && port->gid->subnet ? port->gid->subnet : port->facts->subnet;
}

static bool can_meet(const struct gid_facts *a, const struct gid_facts *b)
{
    return a->type == b->type &&
           text_starts_with(a->gid, "::ffff:") == text_starts_with(b->gid, "::ffff:") &&
           text_starts_with(a->gid, "fe80:") == text_starts_with(b->gid, "fe80:");
}

/* Its own choice first, and then its table. */
static const struct gid_facts *in_turn(const struct fleet_port *port, size_t turn)
{
    return turn ? &port->facts->gids[turn - 1] : port->gid;
}

/* The best GIDs that are of one kind and family at both ends; failing that, each end's best. */
void gids_for_pair(const struct fleet *fleet, const struct fleet_port *const ports[2],
                   int indexes[2])
{
    int asked = fleet->settings->gid_index;

    for (int side = 0; side < 2; side++)
        indexes[side] = asked != UNKNOWN ? asked : ports[side]->facts->gid_index;
    if (asked != UNKNOWN || !ports[0]->gid || !ports[1]->gid)
        return;
    for (size_t i = 0; i <= ports[0]->facts->gid_count; i++) {
        for (size_t j = 0; j <= ports[1]->facts->gid_count; j++) {
            if (can_meet(in_turn(ports[0], i), in_turn(ports[1], j))) {
                indexes[0] = in_turn(ports[0], i)->index;
                indexes[1] = in_turn(ports[1], j)->index;
                return;
            }
        }
    }
}
