#include "campaign/preflight/bonds.h"

#include "common/number_text.h"

static void judge_port(struct preflight *p, size_t node, const struct fleet_port *port)
{
    const struct port_facts *facts = port->facts;
    struct strings down = {0};
    struct finding *finding;

    for (size_t i = 0; i < facts->member_count; i++)
        if (!facts->members[i].up)
            strings_add(&down, facts->members[i].netdev);
    if (!down.count)
        return;
    finding = finding_make(
        p->arena, FINDING_PORT_DOWN,
        facts->active_backup ? SEVERITY_WARNING : preflight_demote(p, node, port), node,
        port->label, "has a member of its bond down: %s", arena_join(p->arena, &down));
    finding->cause = CAUSE_BOND;
    strings_addf(&finding->evidence, "%zu of %s up, for a rate of %s Gb/s",
                 facts->member_count - down.count, counted(facts->member_count, "member").text,
                 figure(facts->gbps).text);
    finding_advise(finding, "check that member's cable, transceiver and switch port");
    if (!facts->active_backup) {
        preflight_port(p, node, port)->condemned = true;
        preflight_port(p, node, port)->slowed_by = CAUSE_BOND;
    }
    preflight_file(p, finding);
    strings_free(&down);
}

void bonds_judge(struct preflight *p, size_t node)
{
    const struct fleet_node *own = &p->fleet->nodes[node];

    for (size_t i = 0; i < own->port_count; i++)
        if (preflight_is_ready(p, node, &own->ports[i]))
            judge_port(p, node, &own->ports[i]);
}
