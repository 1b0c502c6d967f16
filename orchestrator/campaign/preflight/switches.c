#include "campaign/preflight/switches.h"

#include "campaign/fleet/census.h"

static void judge_group(struct preflight *p, const size_t *members, size_t count, size_t rail)
{
    const struct fleet *fleet = p->fleet;
    struct strings *down = arena_list(p->arena);
    struct finding *finding;
    bool judged = false;

    for (size_t i = 0; i < count; i++) {
        const struct fleet_node *node = &fleet->nodes[members[i]];
        const struct fleet_port *port = fleet_port_on(node, rail);

        if (!port || (port_is_excluded(port) && !port_is_active(port->facts)))
            continue;
        if (preflight_port(p, members[i], port)->use != USE_DOWN ||
            !census_expects_port(fleet_census(fleet, node->kind, rail)))
            return;
        strings_add(down, fleet_node_id(fleet, members[i]));
        judged |= !fleet->roster->nodes[members[i]].partner;
    }
    if (down->count < GROUP_LEAST)
        return;
    finding =
        finding_make(p->arena, FINDING_FABRIC, SEVERITY_FAULT, NONE, fleet->rails[rail].name,
                     "is down across switch group %s", fleet->roster->nodes[members[0]].group);
    for (size_t i = 0; i < count; i++) {
        const struct fleet_node *node = &fleet->nodes[members[i]];
        const struct fleet_port *port = fleet_port_on(node, rail);

        if (!port || port_is_excluded(port))
            continue;
        preflight_set_use(p, members[i], port, USE_UNTESTABLE, "its rail fails in the fabric");
        finding_add_part(finding, members[i], (size_t)(port - node->ports));
    }
    strings_addf(&finding->evidence, "the port is not active on %s, and is in other groups",
                 arena_fold(p->arena, down));
    finding_advise(finding, "check the switch that they hang on, before any card");
    *APPEND(p->findings, p->finding_count) = (struct filed){finding, !judged};
}

void switches_judge(struct preflight *p)
{
    const struct fleet *fleet = p->fleet;

    for (size_t start = 0, end = 0; start < fleet->node_count; start = end) {
        size_t group = fleet->nodes[fleet->order[start]].group;

        while (end < fleet->node_count && fleet->nodes[fleet->order[end]].group == group)
            end++;
        for (size_t rail = 0; group != NONE && rail < fleet->rail_count; rail++)
            judge_group(p, fleet->order + start, end - start, rail);
    }
}
