#include "campaign/findings/part_numbers.h"

#include "campaign/preflight/cabling.h"
#include "campaign/preflight/optics.h"

/* A missing card goes by its rail's name, which a renumbered card may have taken. */
size_t part_numbers_port_of(const struct fleet_node *node, const struct finding *finding)
{
    for (size_t i = 0; finding->hca && finding->kind != FINDING_MISSING && i < node->port_count;
         i++)
        if (text_equal(node->ports[i].label, finding->hca) ||
            text_equal(node->ports[i].card->name, finding->hca))
            return i;
    return NONE;
}

static void add_part(struct strings *parts, const char *name, const char *value)
{
    if (value)
        strings_addf(parts, "%s %s", name, value);
}

static void add_port(struct arena *arena, const struct fleet_node *node,
                     const struct fleet_port *port, struct strings *parts)
{
    const struct hca_facts *card = port->card;

    add_part(parts, "PCI", card->pci);
    add_part(parts, "GUID", card->node_guid);
    add_part(parts, "card",
             card->part_number ? card->part_number
                               : fleet_tool_value(node, port, NULL, "part_number"));
    add_part(parts, "card serial", card->serial);
    add_part(parts, "cable", fleet_tool_value(node, port, TOOL_MLXLINK, "cable_part_number"));
    add_part(parts, "cable serial", fleet_tool_value(node, port, TOOL_MLXLINK, "cable_serial"));
    add_part(parts, "switch", port->facts->switch_id ? cabling_far_end(arena, port->facts) : NULL);
}

/* A short report shows only the first lines of evidence, and logs matter least. */
static void insert_before_logs(struct finding *finding, const char *line)
{
    struct strings *evidence = &finding->evidence;
    size_t at = 0;
    char *added;

    while (at < evidence->count && !text_starts_with(evidence->items[at], "log"))
        at++;
    strings_add(evidence, line);
    added = evidence->items[evidence->count - 1];
    memmove(evidence->items + at + 1, evidence->items + at,
            (evidence->count - 1 - at) * sizeof added);
    evidence->items[at] = added;
}

/* `port` may be NULL. */
static void add_node(struct arena *arena, const struct fleet *fleet, size_t place,
                     const struct fleet_port *port, struct finding *finding)
{
    const struct fleet_node *node = &fleet->nodes[place];
    struct strings *parts = arena_list(arena);

    if (!node->report)
        return;
    if (port)
        add_port(arena, node, port, parts);
    add_part(parts, "node serial", node->report->facts.serial);
    if (parts->count)
        insert_before_logs(finding,
                           arena_text(arena, "parts of %s: %s", fleet_node_id(fleet, place),
                                      arena_join(arena, parts)));
}

void part_numbers_add(struct arena *arena, const struct fleet *fleet, struct finding *finding)
{
    const struct fleet_node *node;
    const struct fleet_port *port;
    const char *signal;
    size_t place;

    if (finding->node == NONE)
        return;
    node = &fleet->nodes[finding->node];
    place = part_numbers_port_of(node, finding);
    port = place == NONE ? NULL : &node->ports[place];
    add_node(arena, fleet, finding->node, port, finding);
    if (finding->peer != NONE)
        add_node(arena, fleet, finding->peer,
                 port && port->rail != NONE
                     ? fleet_port_on(&fleet->nodes[finding->peer], port->rail)
                     : NULL,
                 finding);
    signal = port ? optics_summary(arena, node, port) : NULL;
    if (signal && finding->kind != FINDING_MISMATCH && finding->kind != FINDING_TOOL)
        insert_before_logs(finding, signal);
}
