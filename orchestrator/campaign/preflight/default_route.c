#include "campaign/preflight/default_route.h"

#include <stdlib.h>

static size_t cell_of(const struct fleet *fleet, size_t node, const struct fleet_port *port)
{
    return fleet->nodes[node].kind * fleet->rail_count + port->rail;
}

static bool has_route(const struct preflight *p, size_t node, const struct fleet_port *port)
{
    return preflight_is_ready(p, node, port) && port->facts->front_end;
}

static void report(struct preflight *p, size_t node, const struct fleet_port *port)
{
    struct finding *finding = finding_make(p->arena, FINDING_MISMATCH, SEVERITY_WARNING, node,
                                           port->label, "carries the default route");

    strings_add(&finding->evidence, "on most similar nodes this rail does not");
    finding_advise(finding, "move the default route to the front-end NIC");
    preflight_file(p, finding);
}

void default_route_judge(struct preflight *p)
{
    const struct fleet *fleet = p->fleet;
    size_t *routes = xcalloc(fleet->kind_count * fleet->rail_count, sizeof *routes);

    for (size_t n = 0; n < fleet->node_count; n++)
        for (size_t i = 0; i < fleet->nodes[n].port_count; i++)
            if (has_route(p, n, &fleet->nodes[n].ports[i]))
                routes[cell_of(fleet, n, &fleet->nodes[n].ports[i])]++;
    for (size_t n = 0; n < fleet->node_count; n++) {
        for (size_t i = 0; i < fleet->nodes[n].port_count; i++) {
            const struct fleet_port *port = &fleet->nodes[n].ports[i];

            if (has_route(p, n, port) && routes[cell_of(fleet, n, port)] * 2 <=
                                             fleet->census[cell_of(fleet, n, port)].active)
                report(p, n, port);
        }
    }
    free(routes);
}
