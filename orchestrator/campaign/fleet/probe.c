#include "campaign/fleet/probe.h"

#include <stdlib.h>

bool probes_add(struct probes *probes, struct probe probe)
{
    if (probe.lane_count)
        *APPEND(probes->items, probes->count) = probe;
    return probe.lane_count;
}

void probes_clear(struct probes *probes)
{
    for (size_t i = 0; i < probes->count; i++)
        free(probes->items[i].lanes);
    free(probes->items);
    *probes = (struct probes){0};
}

void probe_add_lane(struct probe *probe, const struct fleet_port *a, const struct fleet_port *b)
{
    if (probe->lane_count < RDMA_RAILS_MAX)
        *APPEND(probe->lanes, probe->lane_count) = (struct probe_lane){{a, b}};
}

bool probe_has_met(const struct probe *probe)
{
    for (size_t i = 0; i < probe->lane_count; i++)
        if (probe->lanes[i].met)
            return true;
    return false;
}

bool probe_may_use_node(const struct fleet *fleet, size_t node)
{
    return fleet->nodes[node].present &&
           (fleet->settings->force || !fleet->nodes[node].report->usage.signs.count);
}

bool probe_may_use_port(const struct fleet_port *port)
{
    return port && port->role == ROLE_RAIL && !port_is_excluded(port) &&
           port_is_active(port->facts) && port->probe->symptom == SYMPTOM_NONE;
}
