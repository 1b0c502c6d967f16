#include "campaign/preflight/lent.h"

/* A pod takes the interface into its own network namespace, and the GIDs go with it. */
static bool has_lost_interface(const struct fleet_port *port)
{
    return port->facts->link_layer == LINK_ETHERNET && port_is_active(port->facts) &&
           !port->facts->netdevs.count && !port->facts->gid_count;
}

bool lent_explains_absence(const struct fleet_node *node, const struct fleet_port *model)
{
    const struct node_facts *facts = &node->report->facts;
    bool in_use = node->report->usage.signs.count;

    for (size_t i = 0; i < facts->bare_card_count; i++)
        if (text_equal(facts->bare_cards[i].pci, model->card->pci))
            return bare_card_is_lent(&facts->bare_cards[i]) ||
                   (in_use && facts->bare_cards[i].driver);
    /* Only the physical functions of NVIDIA's cards are listed as bare. */
    return in_use &&
           (model->card->physical_function ||
            (model->card->pci_vendor > 0 && model->card->pci_vendor != PCI_VENDOR_MELLANOX));
}

void lent_judge(struct preflight *p, size_t node)
{
    const struct fleet_node *own = &p->fleet->nodes[node];
    const struct node_facts *facts = &own->report->facts;
    bool *lent = &p->nodes[node].lent;

    for (const struct fleet_port *port = own->ports; port < END_OF(own->ports, own->port_count);
         port++) {
        if (port->rail == NONE || !port_is_chosen(port) || !has_lost_interface(port))
            continue;
        preflight_set_use(p, node, port, USE_UNTESTABLE,
                          "its interface is in another network namespace, as when a pod has it");
        *lent = true;
    }
    for (size_t i = 0; i < facts->bare_card_count; i++)
        *lent |= facts->bare_cards[i].elsewhere && !facts->hca_count;
    for (size_t rail = 0; rail < p->fleet->rail_count; rail++) {
        const struct census *census = fleet_census(p->fleet, own->kind, rail);

        *lent |= census->active && !fleet_port_on(own, rail) &&
                 lent_explains_absence(own, census->model);
    }
    if (*lent && preflight_severity(p, node) == SEVERITY_FAULT)
        preflight_leave_untested(p, node, "some of its cards are lent to a pod or a guest");
}
