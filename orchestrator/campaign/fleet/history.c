#include "campaign/fleet/history.h"

#include <stdlib.h>

#include "common/string_map.h"

static bool is_meant(const struct roster_owed *owed, const struct fleet_port *port)
{
    if (owed->port > 0 && owed->port != port->facts->port)
        return false;
    if (owed->guid)
        return text_equal(owed->guid, port->card->node_guid);
    return owed->pci ? text_equal(owed->pci, port->card->pci)
                     : owed->hca && label_is_of(owed->hca, port->card->name);
}

static void mark_owed_on(struct fleet *fleet, size_t place, const struct roster_owed *owed)
{
    struct fleet_node *node = &fleet->nodes[place];

    for (size_t i = 0; i < node->port_count && !fleet->roster->nodes[place].partner; i++) {
        struct fleet_port *port = &node->ports[i];

        if (!is_meant(owed, port))
            continue;
        port->owed = true;
        if (owed->connections > port->owed_connections)
            port->owed_connections = owed->connections;
    }
}

/* A card is followed by its GUID, and whatever now sits in its slot has to pass there too. */
static void mark_owed(struct fleet *fleet)
{
    struct string_map holders = {0};

    for (size_t n = 0; n < fleet->node_count && fleet->roster->owed_count; n++)
        for (size_t i = 0; i < fleet->nodes[n].port_count; i++)
            if (guid_is_known(fleet->nodes[n].ports[i].card->node_guid))
                string_map_set(&holders, fleet->nodes[n].ports[i].card->node_guid, n);
    for (size_t i = 0; i < fleet->roster->owed_count; i++) {
        struct roster_owed owed = fleet->roster->owed[i];
        size_t holder = owed.guid ? string_map_get(&holders, owed.guid, NONE) : NONE;

        if (holder != NONE)
            mark_owed_on(fleet, holder, &owed);
        owed.guid = NULL;
        if (owed.node < fleet->node_count)
            mark_owed_on(fleet, owed.node, &owed);
    }
    string_map_free(&holders);
}

static bool is_listed(const struct strings *list, const struct fleet_port *port)
{
    char *key;
    bool listed;

    if (!list->count || !port->card->node_guid)
        return false;
    key = xasprintf("%s/%d", port->card->node_guid, port->facts->port);
    listed = strings_contain(list, key);
    free(key);
    return listed;
}

void history_mark(struct fleet *fleet)
{
    mark_owed(fleet);
    for (size_t n = 0; n < fleet->node_count; n++) {
        for (size_t i = 0; i < fleet->nodes[n].port_count; i++) {
            struct fleet_port *port = &fleet->nodes[n].ports[i];

            port->worked_before = is_listed(&fleet->roster->nodes[n].worked_before, port);
            port->judged_before = is_listed(&fleet->roster->nodes[n].judged_before, port);
        }
    }
}
