#include "campaign/preflight/subnet_manager.h"

#include "campaign/fleet/census.h"

static bool is_waiting(const struct preflight *p, size_t node, const struct fleet_port *port)
{
    return preflight_port(p, node, port)->use == USE_DOWN &&
           (port->facts->state == PORT_INIT || port->facts->state == PORT_ARMED);
}

/* `waiting` gets the number of such ports on each rail. */
static void count_waiting(const struct preflight *p, size_t waiting[RAILS_MAX])
{
    for (size_t n = 0; n < p->fleet->node_count; n++)
        for (size_t i = 0; i < p->fleet->nodes[n].port_count; i++)
            if (is_waiting(p, n, &p->fleet->nodes[n].ports[i]))
                waiting[p->fleet->nodes[n].ports[i].rail]++;
}

void subnet_manager_judge(struct preflight *p)
{
    struct strings *nodes = arena_list(p->arena), *rails = arena_list(p->arena);
    struct finding *finding, found = {0};
    size_t waiting[RAILS_MAX] = {0};
    bool fault = false;

    count_waiting(p, waiting);
    for (size_t n = 0; n < p->fleet->node_count; n++) {
        const struct fleet_node *node = &p->fleet->nodes[n];

        for (const struct fleet_port *port = node->ports;
             port < END_OF(node->ports, node->port_count); port++) {
            if (!is_waiting(p, n, port) ||
                (waiting[port->rail] < GROUP_LEAST &&
                 census_count_active(p->fleet, node->fabric, port->rail)))
                continue;
            preflight_set_use(p, n, port, USE_UNTESTABLE, "no subnet manager has brought it up");
            finding_add_part(&found, n, (size_t)(port - node->ports));
            strings_add(nodes, fleet_node_id(p->fleet, n));
            if (!strings_contain(rails, p->fleet->rails[port->rail].name))
                strings_add(rails, p->fleet->rails[port->rail].name);
            fault |= preflight_severity(p, n) == SEVERITY_FAULT;
        }
    }
    if (!rails->count)
        return;
    finding = finding_make(p->arena, FINDING_FABRIC, fault ? SEVERITY_FAULT : SEVERITY_WARNING,
                           NONE, rails->count == 1 ? rails->items[0] : NULL, "%s no subnet manager",
                           rails->count == 1 ? "has" : "the InfiniBand fabric has");
    finding->parts = found.parts;
    finding->part_count = found.part_count;
    finding->cause = CAUSE_SUBNET_MANAGER;
    strings_addf(&finding->evidence, "%s of %s: the link is up, and the port is not ACTIVE",
                 arena_fold(p->arena, rails), arena_fold(p->arena, nodes));
    finding_advise(finding,
                   "start opensm or the switch's subnet manager, and check it with sminfo");
    preflight_file(p, finding);
}
