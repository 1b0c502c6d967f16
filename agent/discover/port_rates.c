/*
 * The `rate` of an Ethernet port is only the nearest that InfiniBand's widths and speeds can say.
 * Older kernels give 100 Gb/s for anything above 40, and a LAG gives the rate of one member. The
 * interfaces know better.
 */
#include <stdlib.h>

#include "agent/discover/stack.h"
#include "agent/discover/steps.h"

static bool is_active_backup(const struct discovery *discovery, const struct netdev_facts *member)
{
    struct folder bond = sysfs_open(discovery->root, "class/net/%s", member->master);
    char *mode = sysfs_text(bond, "bonding/mode");
    bool backup = mode && text_starts_with(mode, "active-backup");

    free(mode);
    sysfs_close(bond);
    return backup;
}

static void read_port(const struct discovery *discovery, const struct hca_facts *hca,
                      struct port_facts *port)
{
    const char *top =
        port->gid_count && port->gids[0].netdev ? port->gids[0].netdev : port->netdevs.items[0];
    struct strings links = netdev_links_of_hca(discovery->root, top, hca->name);
    double gbps = 0;

    for (size_t i = 0; i < links.count; i++) {
        const struct netdev_facts *link = netdev_find(discovery->node, links.items[i]);

        if (!link)
            continue;
        if (links.count > 1 && link->master) {
            *APPEND(port->members, port->member_count) =
                (struct member_facts){xstrdup(link->name), link->up, link->gbps};
            port->active_backup = is_active_backup(discovery, link);
        }
        if (link->up && link->gbps > 0 && !(port->active_backup && gbps > 0))
            gbps += link->gbps;
    }
    if (gbps > 0)
        port->gbps = gbps;
    strings_free(&links);
}

void port_rates_read(struct discovery *discovery)
{
    for (size_t i = 0; i < discovery->node->hca_count; i++) {
        struct hca_facts *hca = &discovery->node->hcas[i];

        for (size_t p = 0; p < hca->port_count; p++)
            if (hca->ports[p].link_layer == LINK_ETHERNET && hca->ports[p].netdevs.count)
                read_port(discovery, hca, &hca->ports[p]);
    }
}
