#include "campaign/fleet/functions.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "campaign/fleet/census.h"
#include "campaign/fleet/selection.h"
#include "common/string_map.h"

enum {
    SOCKET_DIRECT_DEVICES = 2
};

static const char *physical_function_of(const struct fleet_port *port)
{
    return port->card->physical_function ? port->card->physical_function : port->card->pci;
}

/* A physical function and its children, which the host makes as it likes. */
static bool share_function(const struct fleet_port *a, const struct fleet_port *b)
{
    return a->facts->port == b->facts->port && a->card->pci &&
           text_equal(physical_function_of(a), physical_function_of(b));
}

static bool is_same_place_on_card(const struct fleet_port *a, const struct fleet_port *b)
{
    const char *x = physical_function_of(a), *y = physical_function_of(b);

    return x && y && a->facts->port == b->facts->port && !a->card->virtual_function &&
           !b->card->virtual_function && text_equal(strchr(x, '.'), strchr(y, '.')) &&
           text_equal(a->card->system_guid, b->card->system_guid);
}

/*
 * A Socket Direct card is two PCI devices with one system GUID, and their functions of one number
 * are one port. Where more devices have the GUID, it is that of the whole machine.
 */
static bool share_socket_direct_port(const struct fleet_node *node, const struct fleet_port *a,
                                     const struct fleet_port *b)
{
    size_t devices = 0;

    if (!guid_is_known(a->card->system_guid) || !is_same_place_on_card(a, b))
        return false;
    for (size_t i = 0; i < node->port_count; i++)
        devices += is_same_place_on_card(a, &node->ports[i]);
    return devices == SOCKET_DIRECT_DEVICES;
}

bool functions_share_port(const struct fleet_node *node, const struct fleet_port *a,
                          const struct fleet_port *b)
{
    return share_function(a, b) || share_socket_direct_port(node, a, b);
}

/* Whether `other` leaves nothing to be learnt from `port`, which is of the same function. */
static bool stands_for(const struct fleet *fleet, const struct fleet_port *other,
                       const struct fleet_port *port)
{
    if (other->role != ROLE_RAIL || !fleet_port_is_usable(fleet, other))
        return false;
    if (!fleet_port_is_usable(fleet, port))
        return true;
    return port->card->physical_function && !other->card->physical_function &&
           (other->facts->link_layer != LINK_ETHERNET ||
            (!other->facts->front_end && text_equal(other->facts->subnet, port->facts->subnet)));
}

static bool has_stand_in(const struct fleet *fleet, const struct fleet_node *node,
                         const struct fleet_port *port)
{
    if (!port->card->physical_function && fleet_port_is_usable(fleet, port))
        return false;
    for (const struct fleet_port *other = node->ports;
         other < END_OF(node->ports, node->port_count); other++)
        if (other != port && share_function(other, port) && stands_for(fleet, other, port))
            return true;
    return false;
}

/* The ports that a login can open. */
struct given {
    size_t count;
    double best_gbps;
};

static struct given given_to(const struct fleet_node *node)
{
    struct given given = {0};

    for (const struct fleet_port *port = node->ports; port < END_OF(node->ports, node->port_count);
         port++) {
        if (port->card->lacks_device_file || port->card->management)
            continue;
        given.count++;
        if (port->facts->gbps > given.best_gbps)
            given.best_gbps = port->facts->gbps;
    }
    return given;
}

static size_t count_given(const struct fleet_node *node)
{
    return given_to(node).count;
}

struct key {
    char text[96];
};

static struct key key_of(const struct fleet_node *node, const struct fleet_port *port)
{
    struct key key;

    snprintf(key.text, sizeof key.text, "%zu %d %s", node->kind, port->facts->port,
             port->card->pci && !node->report->facts.guest ? port->card->pci : port->card->name);
    return key;
}

/* The slots, by kind of node, in which some node has a port that is so. */
static struct string_map find_slots(const struct fleet *fleet,
                                    bool (*is_so)(const struct fleet_port *port))
{
    struct string_map slots = {0};

    for (const struct fleet_node *node = fleet->nodes;
         node < END_OF(fleet->nodes, fleet->node_count); node++)
        for (const struct fleet_port *port = node->ports;
             port < END_OF(node->ports, node->port_count); port++)
            if (is_so(port))
                string_map_set(&slots, key_of(node, port).text, true);
    return slots;
}

static bool has_device_file(const struct fleet_port *port)
{
    return !port->card->lacks_device_file;
}

static bool is_idle_parent(const struct fleet_port *port)
{
    return port->role == ROLE_OTHER_FUNCTION && !port->card->physical_function;
}

/*
 * A pod sees every HCA of its host, and has the device files of those that it was given. A file is
 * wrongly absent where most similar nodes have more of them, or where only slower ports have one.
 */
static bool is_not_given(const struct fleet_port *port, struct given given, bool owed)
{
    return port->card->lacks_device_file && given.count && !owed &&
           !(port->facts->gbps > given.best_gbps && port_is_addressed(port->facts));
}

static bool is_undecided(const struct fleet *fleet, const struct fleet_port *port)
{
    return port->role == ROLE_RAIL &&
           !selection_lists(&fleet->settings->hcas, port->card, port->facts);
}

static void assign_node(const struct fleet *fleet, struct fleet_node *node, size_t usual,
                        struct string_map *given_somewhere)
{
    struct fleet_port *end = END_OF(node->ports, node->port_count);
    struct given given = given_to(node);

    for (struct fleet_port *port = node->ports; port < end; port++) {
        bool owed =
            given.count < usual && string_map_get(given_somewhere, key_of(node, port).text, false);

        if (!is_undecided(fleet, port))
            continue;
        if (port->card->management)
            port->role = ROLE_MANAGEMENT;
        else if (port->facts->unused)
            port->role = ROLE_SPARE_PLANE;
        else if (is_not_given(port, given, owed))
            port->role = ROLE_NOT_GIVEN;
    }
    for (struct fleet_port *port = node->ports; port < end; port++)
        if (is_undecided(fleet, port) && has_stand_in(fleet, node, port))
            port->role = ROLE_OTHER_FUNCTION;
}

/* A physical function does not become a rail because its child has failed. */
static void follow_idle_parents(struct fleet *fleet)
{
    struct string_map idle = find_slots(fleet, is_idle_parent);

    for (struct fleet_node *node = fleet->nodes; node < END_OF(fleet->nodes, fleet->node_count);
         node++)
        for (struct fleet_port *port = node->ports; port < END_OF(node->ports, node->port_count);
             port++)
            if (!fleet_port_is_usable(fleet, port) && is_undecided(fleet, port) &&
                string_map_get(&idle, key_of(node, port).text, false))
                port->role = ROLE_OTHER_FUNCTION;
    string_map_free(&idle);
}

void functions_assign_roles(struct fleet *fleet)
{
    size_t *usual = census_usual_counts(fleet, count_given);
    struct string_map given_somewhere = find_slots(fleet, has_device_file);

    for (struct fleet_node *node = fleet->nodes; node < END_OF(fleet->nodes, fleet->node_count);
         node++)
        assign_node(fleet, node, usual[node->kind], &given_somewhere);
    follow_idle_parents(fleet);
    string_map_free(&given_somewhere);
    free(usual);
}
