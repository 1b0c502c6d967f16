/* The ports that carry the node's ordinary traffic. */
#include "agent/discover/stack.h"
#include "agent/discover/steps.h"

/*
 * IPv4 comes first whatever the metrics: rails often learn an IPv6 default route from their
 * switches while the front end has none. Of equal routes the kernel takes the first.
 */
static const struct host_route *find_best_route(const struct host *host)
{
    const struct host_route *best = NULL;

    for (size_t i = 0; i < host->route_count; i++) {
        const struct host_route *route = &host->routes[i];

        if (!best || (route->ipv6 == best->ipv6 ? route->metric < best->metric : best->ipv6))
            best = route;
    }
    return best;
}

static void mark_ports(struct hca_facts *hca, const struct strings *netdevs)
{
    for (size_t p = 0; p < hca->port_count; p++)
        for (size_t i = 0; i < netdevs->count; i++)
            if (strings_contain(&hca->ports[p].netdevs, netdevs->items[i]))
                hca->ports[p].front_end = true;
}

void front_end_mark(struct discovery *discovery)
{
    const struct host_route *best = find_best_route(discovery->host);
    struct strings stack = {0};

    for (size_t i = 0; best && i < best->netdevs.count; i++) {
        struct netdev_facts *netdev = netdev_find(discovery->node, best->netdevs.items[i]);

        if (!netdev)
            continue;
        netdev->default_route = true;
        netdev_stack(discovery->root, netdev->name, &stack);
    }
    for (size_t i = 0; i < discovery->node->hca_count; i++)
        mark_ports(&discovery->node->hcas[i], &stack);
    strings_free(&stack);
}
