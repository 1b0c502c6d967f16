#include "campaign/preflight/idle_rails.h"

void idle_rails_judge(struct preflight *p)
{
    const struct fleet *fleet = p->fleet;

    for (size_t rail = 0; rail < fleet->rail_count && !p->settings->hcas.count; rail++) {
        bool idle = true;

        for (size_t n = 0; idle && n < fleet->node_count; n++) {
            const struct fleet_port *port = fleet_port_on(&fleet->nodes[n], rail);

            idle = !port || port->facts->state == PORT_DOWN;
        }
        for (size_t n = 0; idle && n < fleet->node_count; n++) {
            const struct fleet_port *port = fleet_port_on(&fleet->nodes[n], rail);

            if (port && preflight_port(p, n, port)->use == USE_DOWN)
                preflight_set_use(p, n, port, USE_UNUSED, "its port is down on every node");
        }
    }
}
