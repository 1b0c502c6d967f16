#include "campaign/preflight/pcie.h"

#include "campaign/fleet/ceilings.h"
#include "common/number_text.h"

#define ROUNDING 1.001 /* of a sum of shares */

static bool is_behind(const struct preflight *p, size_t node, const struct fleet_port *port,
                      const struct pcie_link_facts *link)
{
    return preflight_is_ready(p, node, port) && ceiling_crosses(p->fleet, port, link->name);
}

static bool has_trained_down(const struct pcie_link_facts *link)
{
    return link->bridge && (link->gts < link->max_gts || link->width < link->max_width);
}

/* Only a card's own link is the card's fault. Returns the severity of the finding. */
static enum severity hold_back(struct preflight *p, size_t node, const struct pcie_link_facts *link)
{
    const struct fleet_node *own = &p->fleet->nodes[node];
    enum severity severity = SEVERITY_FAULT;

    for (const struct fleet_port *port = own->ports; port < END_OF(own->ports, own->port_count);
         port++) {
        if (!is_behind(p, node, port, link))
            continue;
        preflight_port(p, node, port)->slowed_by = CAUSE_PCIE;
        preflight_port(p, node, port)->condemned |=
            text_equal(port->card->pcie_path->name, link->name);
        severity = preflight_demote(p, node, port);
    }
    return severity;
}

/* It is a fault where the rails behind the link could carry more than it now does. */
static void report(struct preflight *p, size_t node, const struct pcie_link_facts *link)
{
    const struct fleet_node *own = &p->fleet->nodes[node];
    double now_gbps = pcie_data_gbps(link->gts, link->width), needed_gbps = 0;
    struct strings *labels = arena_list(p->arena);
    struct finding *finding;

    for (const struct fleet_port *port = own->ports; port < END_OF(own->ports, own->port_count);
         port++) {
        if (is_behind(p, node, port, link)) {
            strings_add(labels, port->label);
            needed_gbps += ceiling_gbps(own, port, ALL_RAILS);
        }
    }
    finding = finding_make(p->arena, FINDING_MISMATCH,
                           needed_gbps > now_gbps * ROUNDING ? hold_back(p, node, link)
                                                             : SEVERITY_WARNING,
                           node, labels->count == 1 ? labels->items[0] : NULL,
                           "has PCIe link %s at %g GT/s x%d, where both ends can do %g GT/s x%d",
                           link->name, link->gts, link->width, link->max_gts, link->max_width);
    finding->cause = CAUSE_PCIE;
    strings_addf(&finding->evidence, "the link below bridge %s now carries %s Gb/s; %s can use %s",
                 link->bridge, figure(now_gbps).text, arena_fold(p->arena, labels),
                 figure(needed_gbps).text);
    finding_advise(finding,
                   "see LnkSta in lspci -vv -s %s; reseat the card or its riser, and check "
                   "the slot's setting in the BIOS",
                   link->name);
    preflight_file(p, finding);
}

void pcie_judge(struct preflight *p, size_t node)
{
    const struct fleet_node *own = &p->fleet->nodes[node];
    struct strings told = {0};

    for (const struct fleet_port *port = own->ports; port < END_OF(own->ports, own->port_count);
         port++) {
        for (size_t i = 0; i < port->card->pcie_path_count; i++) {
            const struct pcie_link_facts *link = &port->card->pcie_path[i];

            if (!has_trained_down(link) || !is_behind(p, node, port, link) ||
                strings_contain(&told, link->name))
                continue;
            strings_add(&told, link->name);
            report(p, node, link);
        }
    }
    strings_free(&told);
}
