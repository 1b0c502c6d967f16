#include "campaign/preflight/passed_over.h"

#include <math.h>

/* A port that is down has no rate, so the card's PCIe link stands for it. NAN where not known. */
static double capacity_gbps(const struct fleet_port *port)
{
    return pcie_data_gbps(port->card->pcie_max_gts, port->card->pcie_max_width);
}

/* The ports of a node that are to be tested. */
struct tested {
    size_t count;
    double best_gbps;
    bool only_front_end;
};

static struct tested sum_up(const struct preflight *p, size_t node)
{
    const struct fleet_node *own = &p->fleet->nodes[node];
    struct tested tested = {0, NAN, true};

    for (const struct fleet_port *port = own->ports; port < END_OF(own->ports, own->port_count);
         port++) {
        if (!preflight_is_ready(p, node, port))
            continue;
        tested.count++;
        tested.best_gbps = fmax(tested.best_gbps, capacity_gbps(port));
        tested.only_front_end &= port_is_ethernet_front_end(port->facts);
    }
    return tested;
}

static bool is_idle(const struct preflight *p, size_t node, const struct fleet_port *port)
{
    return port->rail != NONE && port_is_chosen(port) &&
           preflight_port(p, node, port)->use == USE_UNUSED &&
           !fleet_card_is_active(&p->fleet->nodes[node], port);
}

void passed_over_judge(struct preflight *p, size_t node)
{
    const struct fleet_node *own = &p->fleet->nodes[node];
    const struct node_facts *facts = &own->report->facts;
    struct tested tested = sum_up(p, node);
    bool better = false;
    size_t equals = 0;

    if (!tested.count || p->settings->hcas.count || p->settings->rails > 0)
        return;
    for (const struct fleet_port *port = own->ports; port < END_OF(own->ports, own->port_count);
         port++) {
        if (!is_idle(p, node, port))
            continue;
        better |= capacity_gbps(port) > tested.best_gbps ||
                  (tested.only_front_end && !(capacity_gbps(port) < tested.best_gbps));
        equals += capacity_gbps(port) == tested.best_gbps;
    }
    if (better || equals > tested.count)
        preflight_leave_untested(p, node, "its better cards are down; --exclude-hca accepts that");
    for (size_t i = 0; tested.only_front_end && i < facts->bare_card_count; i++)
        if (bare_card_lacks_driver(&facts->bare_cards[i]))
            preflight_leave_untested(p, node,
                                     "a card has no driver, and only the front end is left");
}
