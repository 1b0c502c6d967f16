#include "campaign/preflight/missing.h"

#include <stdlib.h>

#include "campaign/fleet/exclusions.h"
#include "campaign/preflight/lent.h"

/* The node's port in the slot where its peers have the rail, or NULL. */
static const struct fleet_port *find_in_slot(const struct fleet_node *node,
                                             const struct fleet_port *model)
{
    for (size_t i = 0; model->card->pci && i < node->port_count; i++)
        if (text_equal(node->ports[i].card->pci, model->card->pci) &&
            node->ports[i].facts->port == model->facts->port)
            return &node->ports[i];
    return NULL;
}

static struct finding *describe_other_layer(struct preflight *p, size_t node,
                                            const struct fleet_port *port,
                                            const struct fleet_port *model)
{
    struct finding *finding;

    preflight_set_use(p, node, port, USE_UNUSED, "it has another link layer than its peers");
    preflight_port(p, node, port)->condemned = true;
    finding = finding_make(p->arena, FINDING_MISMATCH, preflight_severity(p, node), node,
                           port->label, "has another link layer than its peers");
    strings_addf(&finding->evidence, "on similar nodes the card at %s is a rail, over %s",
                 model->card->pci, link_layer_names[model->facts->link_layer]);
    finding_advise(finding, "set its LINK_TYPE with mlxconfig");
    return finding;
}

static struct finding *describe_absence(struct preflight *p, size_t node,
                                        const struct census *census)
{
    const struct node_facts *facts = &p->fleet->nodes[node].report->facts;
    const struct hca_facts *card = census->model->card;
    const char *pci = card->physical_function ? card->physical_function : card->pci;
    struct finding *finding = finding_make(p->arena, FINDING_MISSING, preflight_severity(p, node),
                                           node, census->model->label, "is missing");

    strings_addf(&finding->evidence, "%zu of %zu similar nodes have it%s%s", census->holders,
                 census->nodes, pci ? ", at PCI " : "", pci ? pci : "");
    for (size_t i = 0; i < facts->bare_card_count; i++)
        if (!facts->bare_cards[i].bonded)
            strings_addf(&finding->evidence, "the card at %s has no RDMA device",
                         facts->bare_cards[i].pci);
    finding_advise(finding,
                   "look for it in lspci and dmesg; reload the driver, or reseat the card");
    return finding;
}

static bool is_usual(const struct census *census)
{
    return census->holders * 2 >= census->nodes;
}

/* Two nodes that each have a card which the other lacks are two designs, if neither needs it. */
static bool has_as_many_rails(const struct preflight *p, size_t node, const struct census *census)
{
    const struct fleet *fleet = p->fleet;
    size_t own = 0, all = 0;

    for (size_t rail = 0; rail < fleet->rail_count; rail++) {
        own += preflight_is_ready(p, node, fleet_port_on(&fleet->nodes[node], rail));
        all += fleet_census(fleet, fleet->nodes[node].kind, rail)->holders;
    }
    return census->holders * 2 == census->nodes && own * census->nodes >= all &&
           preflight_severity(p, node) == SEVERITY_WARNING;
}

static bool is_owed(const struct preflight *p, size_t node, size_t rail)
{
    const struct fleet_node *own = &p->fleet->nodes[node];
    const struct census *census = fleet_census(p->fleet, own->kind, rail);

    return census->active && is_usual(census) && !fleet_port_on(own, rail) &&
           !lent_explains_absence(own, census->model) && !has_as_many_rails(p, node, census) &&
           !exclusions_cover_absence(p->fleet, node, rail, NULL, NULL);
}

static void warn_of_extra(struct preflight *p, size_t node, const struct fleet_port *port,
                          const struct census *census)
{
    struct finding *finding =
        finding_make(p->arena, FINDING_MISMATCH, SEVERITY_WARNING, node, port->label,
                     "is a card that most similar nodes do not have");

    strings_addf(&finding->evidence, "%zu of %zu similar nodes have it", census->holders,
                 census->nodes);
    finding_advise(finding, "if all should have it, name it in --hca to find those that lack it");
    preflight_file(p, finding);
}

void missing_judge(struct preflight *p, size_t node)
{
    const struct fleet_node *own = &p->fleet->nodes[node];
    struct finding **absent = NULL, **other = NULL;
    size_t absent_count = 0, other_count = 0, held = 0;

    /* With --hca, what is asked for by name and absent has been reported. */
    for (size_t rail = 0; rail < p->fleet->rail_count && !p->settings->hcas.count; rail++) {
        const struct census *census = fleet_census(p->fleet, own->kind, rail);
        const struct fleet_port *port =
            is_owed(p, node, rail) ? find_in_slot(own, census->model) : NULL;

        if (port && !port_is_excluded(port) &&
            port->facts->link_layer != census->model->facts->link_layer)
            *APPEND(other, other_count) = describe_other_layer(p, node, port, census->model);
        else if (!port && is_owed(p, node, rail))
            *APPEND(absent, absent_count) = describe_absence(p, node, census);
    }
    for (const struct fleet_port *port = own->ports; port < END_OF(own->ports, own->port_count);
         port++) {
        const struct census *census;

        if (port->rail == NONE || preflight_port(p, node, port)->use == USE_UNUSED)
            continue;
        held++;
        census = fleet_census(p->fleet, own->kind, port->rail);
        if (preflight_is_ready(p, node, port) && !is_usual(census) && !p->settings->hcas.count)
            warn_of_extra(p, node, port, census);
    }
    preflight_file_each(p, absent, absent_count,
                        held || other_count ? NULL : "has none of the HCAs that its peers have");
    preflight_file_each(p, other, other_count,
                        held ? NULL : "has no HCA that is set up like its peers'");
    free(absent);
    free(other);
}
