#include "campaign/preflight/names.h"

static const struct fleet_port *model_of(const struct preflight *p, size_t node, size_t rail)
{
    return fleet_census(p->fleet, p->fleet->nodes[node].kind, rail)->model;
}

/* The port of similar nodes that has this one's name, if that is on another rail. */
static const struct fleet_port *find_namesake(const struct preflight *p, size_t node,
                                              const struct fleet_port *port)
{
    if (text_equal(model_of(p, node, port->rail)->card->name, port->card->name))
        return NULL;
    for (size_t rail = 0; rail < p->fleet->rail_count; rail++)
        if (model_of(p, node, rail) &&
            text_equal(model_of(p, node, rail)->card->name, port->card->name))
            return model_of(p, node, rail);
    return NULL;
}

/* A card that is gone renumbers those after it, and a pod is given whichever cards are free. */
static bool has_cause_for_other_names(const struct preflight *p, size_t node)
{
    const struct fleet_node *own = &p->fleet->nodes[node];

    for (size_t i = 0; i < own->port_count; i++)
        if (own->ports[i].role == ROLE_NOT_GIVEN)
            return true;
    for (size_t rail = 0; rail < p->fleet->rail_count; rail++) {
        const struct census *census = fleet_census(p->fleet, own->kind, rail);

        if (census->model && census->holders * 2 >= census->nodes && !fleet_port_on(own, rail))
            return true;
    }
    return false;
}

void names_judge(struct preflight *p, size_t node)
{
    const struct fleet_node *own = &p->fleet->nodes[node];
    struct strings odd = {0};
    struct finding *finding;

    for (const struct fleet_port *port = own->ports; port < END_OF(own->ports, own->port_count);
         port++) {
        const struct fleet_port *model =
            preflight_is_ready(p, node, port) ? model_of(p, node, port->rail) : NULL;

        if (model && port->moved)
            strings_addf(&odd, "%s is at PCI %s, and similar nodes have its rail in another slot",
                         port->label, port->card->pci);
        else if (model && find_namesake(p, node, port))
            strings_addf(&odd, "its %s is on the rail that similar nodes call %s", port->label,
                         model->label);
    }
    if (odd.count && !has_cause_for_other_names(p, node)) {
        finding = finding_make(p->arena, FINDING_MISMATCH, SEVERITY_WARNING, node, NULL,
                               "has rails under other names, or in other slots, than its peers");
        finding->cause = CAUSE_NAMING;
        strings_add_all(&finding->evidence, &odd);
        finding_advise(finding, "a job that picks HCAs by name, as NCCL_IB_HCA does, gets other "
                                "rails here; check the udev rules and the slots");
        preflight_file(p, finding);
    }
    strings_free(&odd);
}
