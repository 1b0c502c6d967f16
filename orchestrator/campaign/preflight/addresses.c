#include "campaign/preflight/addresses.h"

#include <stdlib.h>

#include "common/number_text.h"

#define LINK_LOCAL                                                                                 \
    "some RoCE rails have no IP address on any node, so their link-local GIDs are used"

static struct finding *describe(struct preflight *p, size_t node, const struct fleet_port *port,
                                const struct census *census)
{
    struct finding *finding;

    preflight_set_use(p, node, port, USE_DOWN, "it has no IP address");
    preflight_port(p, node, port)->condemned = true;
    finding = finding_make(p->arena, FINDING_NOT_READY, preflight_severity(p, node), node,
                           port->label, "has no IP address, so no GID that its peers can reach");
    strings_addf(&finding->evidence, "it has one on %s",
                 counted(census->addressed, "similar node").text);
    finding_advise(finding,
                   "configure its interface; on a new node, wait until the network is set up");
    return finding;
}

void addresses_judge(struct preflight *p, size_t node)
{
    const struct fleet_node *own = &p->fleet->nodes[node];
    struct finding **found = NULL;
    size_t count = 0;

    for (const struct fleet_port *port = own->ports; port < END_OF(own->ports, own->port_count);
         port++) {
        const struct census *census;

        if (!preflight_is_ready(p, node, port) || fleet_port_is_addressed(p->fleet, port))
            continue;
        census = fleet_census(p->fleet, own->kind, port->rail);
        if (census->addressed * 2 >= census->active)
            *APPEND(found, count) = describe(p, node, port, census);
        else if (!census->addressed && !strings_contain(&p->notes, LINK_LOCAL))
            strings_add(&p->notes, LINK_LOCAL);
    }
    preflight_file_each(p, found, count,
                        preflight_count_use(p, node, USE_READY) ? NULL
                                                                : "has no rail that is set up");
    free(found);
}
