#include "campaign/fleet/slots.h"

#include <stdlib.h>

#include "campaign/fleet/gids.h"
#include "common/string_map.h"

struct search {
    const struct fleet *fleet;
    struct slots *slots;
    struct string_map by_place;
    struct string_map by_subnet; /* a slot that has it */
    struct string_map crowded;   /* the subnets in which some node has several ports */
};

static const char *location_of(const struct fleet_port *port)
{
    const struct hca_facts *card = port->card;

    return card->physical_function ? card->physical_function : card->pci ? card->pci : card->name;
}

static bool share_place(const struct fleet_port *a, const struct fleet_port *b)
{
    return a->facts->port == b->facts->port && text_equal(location_of(a), location_of(b)) &&
           !a->card->physical_function == !b->card->physical_function;
}

static size_t leader_of(const struct slots *slots, size_t slot)
{
    while (slot != NONE && slots->items[slot].follows != NONE)
        slot = slots->items[slot].follows;
    return slot;
}

size_t slots_leader(const struct slots *slots, size_t node, size_t port)
{
    return slots->of_port[node] ? leader_of(slots, slots->of_port[node][port]) : NONE;
}

/* A port whose subnet is that of another slot of its kind gets a slot apart, by `variant`. */
static size_t find_slot(struct search *s, const struct fleet_node *node,
                        const struct fleet_port *port, size_t variant)
{
    size_t earlier = 0, slot;
    char *key;

    for (const struct fleet_port *other = node->ports; other < port; other++)
        earlier += other->role == ROLE_RAIL && share_place(other, port);
    key =
        xasprintf("%zu %d %d %d %zu %zu %s", node->kind, port->facts->link_layer, port->facts->port,
                  !port->card->physical_function, earlier, variant + 1, location_of(port));
    slot = string_map_get(&s->by_place, key, s->slots->count);
    if (slot == s->slots->count) {
        *APPEND(s->slots->items, s->slots->count) = (struct slot){port, node->kind, NONE};
        string_map_set(&s->by_place, key, slot);
    }
    free(key);
    return slot;
}

static size_t place_port(struct search *s, const struct fleet_node *node,
                         const struct fleet_port *port)
{
    const char *subnet = gids_subnet(port);
    size_t known = s->slots->count, slot = find_slot(s, node, port, NONE), own, tied;

    if (!subnet || string_map_get(&s->crowded, subnet, false))
        return slot;
    own = leader_of(s->slots, slot);
    tied = leader_of(s->slots, string_map_get(&s->by_subnet, subnet, NONE));
    if (tied == NONE) {
        string_map_set(&s->by_subnet, subnet, slot);
    } else if (tied != own) {
        if (slot < known && s->slots->items[own].kind == s->slots->items[tied].kind)
            own = slot = find_slot(s, node, port, tied);
        s->slots->items[own].follows = tied;
    }
    return slot;
}

static bool is_like_a_usable_port(const struct fleet *fleet, const struct fleet_node *node,
                                  const struct fleet_port *port)
{
    for (const struct fleet_port *other = node->ports;
         other < END_OF(node->ports, node->port_count); other++)
        if (other->role == ROLE_RAIL && fleet_port_is_usable(fleet, other) &&
            !other->facts->front_end && other->card->pci_device == port->card->pci_device &&
            other->facts->link_layer == port->facts->link_layer)
            return true;
    return false;
}

static void place_node(struct search *s, size_t place)
{
    const struct fleet_node *node = &s->fleet->nodes[place];
    size_t *of_port = s->slots->of_port[place] = xcalloc(node->port_count, sizeof *of_port);
    double best_gbps = 0;

    for (const struct fleet_port *port = node->ports; port < END_OF(node->ports, node->port_count);
         port++)
        if (port->role == ROLE_RAIL && fleet_port_is_usable(s->fleet, port) &&
            port->facts->gbps > best_gbps)
            best_gbps = port->facts->gbps;
    for (size_t i = 0; i < node->port_count; i++) {
        const struct fleet_port *port = &node->ports[i];
        struct slot *leader;

        of_port[i] = port->role == ROLE_RAIL ? place_port(s, node, port) : NONE;
        if (of_port[i] == NONE)
            continue;
        leader = &s->slots->items[leader_of(s->slots, of_port[i])];
        if (!port_is_active(port->facts) && is_like_a_usable_port(s->fleet, node, port)) {
            leader->like_rails = true;
            leader->card_down |= !fleet_card_is_active(node, port);
        }
        if (!fleet_port_is_usable(s->fleet, port))
            continue;
        leader->usable = true;
        leader->fastest |= !(port->facts->gbps < best_gbps);
    }
}

static void find_crowded_subnets(struct search *s, const struct fleet_node *node)
{
    for (size_t i = 1; i < node->port_count; i++) {
        const char *subnet = node->ports[i].role == ROLE_RAIL ? gids_subnet(&node->ports[i]) : NULL;

        for (size_t j = 0; subnet && j < i; j++) {
            if (node->ports[j].role == ROLE_RAIL &&
                text_equal(subnet, gids_subnet(&node->ports[j]))) {
                string_map_set(&s->crowded, subnet, true);
                break;
            }
        }
    }
}

/* Whole nodes go first, since the names on a node that lacks a card may have shifted. */
static int compare_wholeness(const void *x, const void *y)
{
    const struct fleet_node *a = *(const struct fleet_node *const *)x;
    const struct fleet_node *b = *(const struct fleet_node *const *)y;

    if (a->port_count != b->port_count)
        return a->port_count > b->port_count ? -1 : 1;
    return (a > b) - (a < b);
}

void slots_find(const struct fleet *fleet, struct slots *out)
{
    const struct fleet_node **sorted = xcalloc(fleet->node_count, sizeof(void *));
    struct search search = {fleet, out};

    *out = (struct slots){.nodes = xcalloc(fleet->node_count, sizeof *out->nodes),
                          .of_port = xcalloc(fleet->node_count, sizeof *out->of_port)};
    for (size_t i = 0; i < fleet->node_count; i++) {
        if (!fleet->nodes[i].present)
            continue;
        sorted[out->node_count++] = &fleet->nodes[i];
        find_crowded_subnets(&search, &fleet->nodes[i]);
    }
    array_sort(sorted, out->node_count, sizeof(void *), compare_wholeness);
    for (size_t i = 0; i < out->node_count; i++) {
        out->nodes[i] = (size_t)(sorted[i] - fleet->nodes);
        place_node(&search, out->nodes[i]);
    }
    string_map_free(&search.by_place);
    string_map_free(&search.by_subnet);
    string_map_free(&search.crowded);
    free(sorted);
}

void slots_free(const struct fleet *fleet, struct slots *slots)
{
    for (size_t i = 0; slots->of_port && i < fleet->node_count; i++)
        free(slots->of_port[i]);
    free(slots->of_port);
    free(slots->nodes);
    free(slots->items);
    *slots = (struct slots){0};
}
