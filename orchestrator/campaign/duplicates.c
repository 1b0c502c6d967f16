/* One address on the rails of two nodes. Traffic for it reaches either, so neither is tested. */
#include <stdlib.h>
#include <string.h>

#include "campaign/fleet.h"
#include "campaign/health.h"
#include "campaign/output.h"

struct holder {
    size_t node;
    struct hca *hca;
    const char *netdev;
    const char *address; /* with its prefix length */
    size_t rival;        /* another node's holder of it, or NONE */
};

struct holders {
    struct holder *items;
    size_t count;
    json_t *first; /* by address: the place of its first holder */
};

static int address_length(const struct holder *holder)
{
    return (int)strcspn(holder->address, "/");
}

static void add_holder(struct holders *all, struct holder holder)
{
    char *key = xstrndup(holder.address, (size_t)address_length(&holder));
    const json_t *known = json_object_get(all->first, key);
    size_t first = (size_t)json_integer_value(known);

    if (!known) {
        json_object_set_new_nocheck(all->first, key, json_integer((json_int_t)all->count));
    } else if (first < all->count && all->items[first].node != holder.node) {
        holder.rival = first;
        all->items[first].rival = all->count;
    }
    *APPEND(all->items, all->count) = holder;
    free(key);
}

static void add_node(struct holders *all, const struct node *node, size_t place)
{
    const struct node_facts *facts = &node->report->facts;

    for (size_t i = 0; i < facts->netdev_count; i++) {
        const struct netdev_facts *netdev = &facts->netdevs[i];
        struct hca *hca = netdev->up ? health_ready_hca(node, netdev) : NULL;

        for (size_t a = 0; hca && a < netdev->addresses.count; a++)
            add_holder(all,
                       (struct holder){place, hca, netdev->name, netdev->addresses.items[a], NONE});
    }
}

static void report(struct campaign *c, const struct holder *holder, const struct holder *rival)
{
    struct finding *finding;

    holder->hca->use = USE_UNTESTABLE;
    holder->hca->reason = "another node has its IP address";
    finding = finding_make(c, FINDING_NOT_READY, readiness_severity(c, holder->node), holder->node,
                           holder->hca->label, "has the address %.*s, and so has %s",
                           address_length(holder), holder->address, node_id(c, rival->node));
    strings_addf(&finding->evidence, "it is on %s here, and on %s (%s) there", holder->netdev,
                 rival->netdev, rival->hca->label);
    finding_advise(finding, "give one of the two another address");
    finding_file(c, finding);
}

void duplicates_judge(struct campaign *c)
{
    struct holders all = {.first = json_object()};

    for (size_t i = 0; i < c->node_count; i++)
        if (c->nodes[i].state == NODE_PRESENT)
            add_node(&all, &c->nodes[i], i);
    for (size_t i = 0; i < all.count; i++)
        if (all.items[i].rival != NONE && all.items[i].hca->use == USE_READY)
            report(c, &all.items[i], &all.items[all.items[i].rival]);
    json_decref(all.first);
    free(all.items);
}
