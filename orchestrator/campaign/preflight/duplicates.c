#include "campaign/preflight/duplicates.h"

#include <stdlib.h>
#include <string.h>

#include "common/string_map.h"

struct holder {
    size_t node;
    const struct fleet_port *hca;
    const char *netdev;
    const char *address; /* with its prefix length */
    size_t rival;        /* another node's holder of it, or NONE */
};

struct holders {
    struct holder *items;
    size_t count;
    struct string_map first; /* by address: the place of its first holder */
};

static int address_length(const struct holder *holder)
{
    return (int)strcspn(holder->address, "/");
}

/* Separate fabrics may use the same addresses. */
static void add_holder(struct holders *all, size_t fabric, struct holder holder)
{
    char *key = xasprintf("%zu %.*s", fabric, address_length(&holder), holder.address);
    size_t first = string_map_get(&all->first, key, NONE);

    if (first == NONE) {
        string_map_set(&all->first, key, all->count);
    } else if (first < all->count && all->items[first].node != holder.node) {
        holder.rival = first;
        all->items[first].rival = all->count;
    }
    *APPEND(all->items, all->count) = holder;
    free(key);
}

static void add_node(const struct preflight *p, struct holders *all, size_t place)
{
    const struct fleet_node *node = &p->fleet->nodes[place];
    const struct node_facts *facts = &node->report->facts;

    for (size_t i = 0; i < facts->netdev_count; i++) {
        const struct netdev_facts *netdev = &facts->netdevs[i];
        const struct fleet_port *hca = netdev->up ? fleet_port_under(node, netdev) : NULL;

        for (size_t a = 0; preflight_is_ready(p, place, hca) && a < netdev->addresses.count; a++)
            add_holder(all, node->fabric,
                       (struct holder){place, hca, netdev->name, netdev->addresses.items[a], NONE});
    }
}

static void report(struct preflight *p, const struct holder *holder, const struct holder *rival)
{
    struct finding *finding;

    preflight_set_use(p, holder->node, holder->hca, USE_UNTESTABLE,
                      "another node has its IP address");
    finding =
        finding_make(p->arena, FINDING_NOT_READY, preflight_severity(p, holder->node), holder->node,
                     holder->hca->label, "has the address %.*s, and so has %s",
                     address_length(holder), holder->address, fleet_node_id(p->fleet, rival->node));
    strings_addf(&finding->evidence, "it is on %s here, and on %s (%s) there", holder->netdev,
                 rival->netdev, rival->hca->label);
    finding_advise(finding, "give one of the two another address");
    preflight_file(p, finding);
}

void duplicates_judge(struct preflight *p)
{
    struct holders all = {0};

    for (size_t i = 0; i < p->fleet->node_count; i++)
        if (p->fleet->nodes[i].present)
            add_node(p, &all, i);
    for (size_t i = 0; i < all.count; i++)
        if (all.items[i].rival != NONE &&
            preflight_is_ready(p, all.items[i].node, all.items[i].hca))
            report(p, &all.items[i], &all.items[all.items[i].rival]);
    string_map_free(&all.first);
    free(all.items);
}
