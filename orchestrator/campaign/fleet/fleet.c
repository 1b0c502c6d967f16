#include "campaign/fleet/fleet.h"

#include <math.h>
#include <stdlib.h>

struct fleet *fleet_create(const struct settings *settings, const struct roster *roster)
{
    struct fleet *fleet = xcalloc(1, sizeof *fleet);

    *fleet = (struct fleet){
        .settings = settings,
        .roster = roster,
        .nodes = xcalloc(roster->node_count, sizeof *fleet->nodes),
        .node_count = roster->node_count,
        .order = xcalloc(roster->node_count, sizeof *fleet->order),
        .fabric_count = 1,
    };
    for (size_t i = 0; i < fleet->node_count; i++)
        fleet->nodes[i].alias_of = NONE;
    return fleet;
}

void fleet_destroy(struct fleet *fleet)
{
    if (!fleet)
        return;
    for (struct fleet_node *node = fleet->nodes; node < END_OF(fleet->nodes, fleet->node_count);
         node++) {
        for (size_t i = 0; i < node->port_count; i++) {
            free(node->ports[i].label);
            for (size_t j = 0; j < node->ports[i].limit_count; j++)
                free(node->ports[i].limits[j].ports);
            free(node->ports[i].limits);
        }
        free(node->ports);
    }
    strings_free(&fleet->notes);
    free(fleet->nodes);
    free(fleet->order);
    free(fleet->rails);
    free(fleet->census);
    free(fleet->obeyed);
    free(fleet);
}

static char *label_of(const struct hca_facts *card, const struct port_facts *port)
{
    size_t in_use = 0;

    for (size_t i = 0; i < card->port_count; i++)
        in_use += card->ports[i].state != PORT_DOWN;
    if (card->port_count == 1 || (in_use == 1 && port->state != PORT_DOWN))
        return xstrdup(card->name);
    return xasprintf("%s:%d", card->name, port->port);
}

void fleet_admit(struct fleet *fleet, size_t node, const struct node_report *report)
{
    struct fleet_node *admitted = &fleet->nodes[node];

    admitted->report = report;
    admitted->present = true;
    admitted->ports = xcalloc(report->probes.rail_count, sizeof *admitted->ports);
    for (size_t i = 0; i < report->facts.hca_count; i++) {
        const struct hca_facts *card = &report->facts.hcas[i];

        for (size_t p = 0; p < card->port_count; p++, admitted->port_count++)
            admitted->ports[admitted->port_count] = (struct fleet_port){
                .card = card,
                .facts = &card->ports[p],
                .probe = &report->probes.rails[admitted->port_count],
                .label = label_of(card, &card->ports[p]),
                .rail = NONE,
                .line_gbps = NAN,
            };
    }
}

char *fleet_model_of(const struct fleet *fleet, size_t node)
{
    if (fleet->roster->nodes[node].shape)
        return fleet->roster->nodes[node].shape;
    return fleet->nodes[node].report ? fleet->nodes[node].report->facts.product : NULL;
}

const struct fleet_port *fleet_port_on(const struct fleet_node *node, size_t rail)
{
    for (size_t i = 0; i < node->port_count; i++)
        if (node->ports[i].rail == rail)
            return &node->ports[i];
    return NULL;
}

const struct fleet_port *fleet_port_under(const struct fleet_node *node,
                                          const struct netdev_facts *netdev)
{
    for (size_t i = 0; netdev->hca && i < node->port_count; i++)
        if (node->ports[i].facts->port == netdev->port &&
            text_equal(node->ports[i].card->name, netdev->hca))
            return &node->ports[i];
    return NULL;
}

const char *fleet_tool_value(const struct fleet_node *node, const struct fleet_port *port,
                             const char *tool, const char *name)
{
    const struct tool_results *results = &node->report->tools;
    const char *value = NULL;

    for (size_t i = 0; i < results->tool_count && !value; i++)
        if (text_equal(results->tools[i].hca, port->card->name) &&
            (!tool || text_equal(results->tools[i].name, tool)))
            value = tool_result_value(&results->tools[i], name);
    return value;
}

bool fleet_card_is_active(const struct fleet_node *node, const struct fleet_port *port)
{
    for (const struct fleet_port *other = node->ports;
         other < END_OF(node->ports, node->port_count); other++)
        if (port_is_active(other->facts) &&
            (other->card == port->card || pci_same_card(other->card->pci, port->card->pci)))
            return true;
    return false;
}

bool fleet_port_is_addressed(const struct fleet *fleet, const struct fleet_port *port)
{
    if (port->facts->link_layer != LINK_ETHERNET || port_is_addressed(port->facts))
        return true;
    for (size_t i = 0; i < port->facts->gid_count; i++)
        if (port->facts->gids[i].index == fleet->settings->gid_index)
            return true;
    return false;
}

bool fleet_port_is_usable(const struct fleet *fleet, const struct fleet_port *port)
{
    return port_is_active(port->facts) && fleet_port_is_addressed(fleet, port);
}

const char *fleet_why_left_out(const struct fleet_port *port)
{
    static const char *const by_role[] = {
        [ROLE_MANAGEMENT] = "it manages switches",
        [ROLE_SPARE_PLANE] = "a spare port of a multi-plane card",
        [ROLE_NOT_GIVEN] = "this login was not given its file in /dev/infiniband",
        [ROLE_OTHER_FUNCTION] = "another function of the same physical port is tested",
        [ROLE_FRONT_END] = "it carries the default route; name it in --hca to test it",
        [ROLE_UNADDRESSED] = "it has no IP address, as on most similar nodes",
        [ROLE_NO_RDMA] = "its network carried no RDMA in a probe",
        [ROLE_NO_COUNTERPART] = "it is slower than the rails, and no other node has it",
        [ROLE_BEYOND_LIMIT] = "the fleet has more than 256 different rails",
    };

    if (port->choice == CHOICE_EXCLUDED)
        return "named in --exclude-hca";
    if (port->choice == CHOICE_WITHHELD)
        return "under a standing exclusion";
    if (port->role == ROLE_FRONT_END && port->facts->vnic)
        return "it carries the secondary VNIC; name it in --hca to test RDMA on it";
    if (port->role != ROLE_RAIL)
        return by_role[port->role];
    return port->choice == CHOICE_NOT_NAMED ? "not named in --hca" : NULL;
}

bool ports_look_alike(const struct fleet_port *a, const struct fleet_port *b)
{
    return text_equal(a->label, b->label) ||
           (a->card->pci && text_equal(a->card->pci, b->card->pci)) ||
           (a->card->physical_function &&
            text_equal(a->card->physical_function, b->card->physical_function));
}
