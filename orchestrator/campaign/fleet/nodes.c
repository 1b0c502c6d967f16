#include "campaign/fleet/nodes.h"

#include <stdlib.h>

#include "common/string_map.h"

/* A node under what it is sorted by. */
struct keyed {
    size_t fabric;
    const char *key;
    size_t node;
};

static int compare_keyed(const void *x, const void *y)
{
    const struct keyed *a = x, *b = y;
    int order = a->key == b->key ? 0 : text_compare_natural(a->key, b->key);

    if (a->fabric != b->fabric)
        return a->fabric < b->fabric ? -1 : 1;
    return order ? order : (a->node > b->node) - (a->node < b->node);
}

/* All nodes by their fabric and key, in which NULL counts as "". The caller frees the result. */
static struct keyed *sort_nodes(const struct fleet *fleet,
                                char *(*key_of)(const struct fleet *fleet, size_t node))
{
    struct keyed *sorted = xcalloc(fleet->node_count, sizeof *sorted);

    for (size_t i = 0; i < fleet->node_count; i++)
        sorted[i] =
            (struct keyed){fleet->nodes[i].fabric, key_of(fleet, i) ? key_of(fleet, i) : "", i};
    array_sort(sorted, fleet->node_count, sizeof *sorted, compare_keyed);
    return sorted;
}

static char *group_of(const struct fleet *fleet, size_t node)
{
    return fleet->roster->nodes[node].group;
}

/* Keeps the earlier of the two, unless only the later is to be judged. Returns which. */
static size_t drop_alias(struct fleet *fleet, size_t earlier, size_t later)
{
    const struct roster_node *entries = fleet->roster->nodes;
    bool swap = roster_node_is_spare(&entries[earlier]) && !roster_node_is_spare(&entries[later]);
    size_t kept = swap ? later : earlier, dropped = swap ? earlier : later;

    fleet->nodes[dropped].present = false;
    fleet->nodes[dropped].alias_of = kept;
    return kept;
}

/* Containers on one host share its boot and see all its cards, but are given cards of their own. */
static const char *first_own_guid(const struct fleet_node *node)
{
    const struct fleet_port *own = node->ports;

    for (size_t i = node->port_count; i > 0; i--)
        if (!node->ports[i - 1].card->lacks_device_file)
            own = &node->ports[i - 1];
    return own->card->node_guid ? own->card->node_guid : "";
}

/* Two names for one machine would pass each other over its own loopback. */
static void drop_aliases(struct fleet *fleet)
{
    struct string_map machines = {0};

    for (size_t n = 0; n < fleet->node_count; n++) {
        const struct fleet_node *node = &fleet->nodes[n];
        const char *boot = node->present && node->port_count ? node->report->facts.boot_id : NULL;
        size_t earlier;
        char *key;

        if (!boot || !*boot)
            continue;
        key = xasprintf("%s %s", boot, first_own_guid(node));
        earlier = string_map_get(&machines, key, NONE);
        string_map_set(&machines, key, earlier == NONE ? n : drop_alias(fleet, earlier, n));
        free(key);
    }
    string_map_free(&machines);
}

void nodes_find_kinds(struct fleet *fleet)
{
    struct keyed *sorted = sort_nodes(fleet, fleet_model_of);

    fleet->kind_count = 0;
    for (size_t i = 0; i < fleet->node_count; i++) {
        if (i == 0 || sorted[i].fabric != sorted[i - 1].fabric ||
            !text_equal(sorted[i].key, sorted[i - 1].key))
            fleet->kind_count++;
        fleet->nodes[sorted[i].node].kind = fleet->kind_count - 1;
    }
    free(sorted);
}

void nodes_classify(struct fleet *fleet)
{
    struct keyed *sorted = sort_nodes(fleet, group_of);

    for (size_t i = 0; i < fleet->node_count; i++) {
        if (*sorted[i].key && (i == 0 || !text_equal(sorted[i].key, sorted[i - 1].key)))
            fleet->group_count++;
        fleet->nodes[sorted[i].node].group = *sorted[i].key ? fleet->group_count - 1 : NONE;
    }
    free(sorted);
    nodes_find_kinds(fleet);
    drop_aliases(fleet);
}

static char *leaf_of(const struct fleet *fleet, size_t node)
{
    const struct fleet_port *first = NULL;

    for (size_t i = 0; !fleet->group_count && i < fleet->nodes[node].port_count; i++) {
        const struct fleet_port *port = &fleet->nodes[node].ports[i];

        if (port->rail != NONE && port->facts->switch_id && (!first || port->rail < first->rail))
            first = port;
    }
    return first ? first->facts->switch_id : group_of(fleet, node);
}

void nodes_order(struct fleet *fleet)
{
    struct keyed *sorted = sort_nodes(fleet, leaf_of);

    fleet->leaf_count = 0;
    for (size_t i = 0; i < fleet->node_count; i++) {
        struct fleet_node *node = &fleet->nodes[sorted[i].node];

        fleet->leaf_count +=
            *sorted[i].key && (i == 0 || !text_equal(sorted[i].key, sorted[i - 1].key));
        node->leaf = *sorted[i].key ? fleet->leaf_count - 1 : NONE;
        node->place = i;
        fleet->order[i] = sorted[i].node;
    }
    free(sorted);
}
