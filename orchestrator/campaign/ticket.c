#include "campaign/ticket.h"

#include <string.h>

#include "campaign/preflight/cabling.h"
#include "campaign/preflight/optics.h"

static void add_part(struct strings *parts, const char *name, const char *value)
{
    if (value)
        strings_addf(parts, "%s %s", name, value);
}

static void add_hca_parts(struct campaign *c, const struct fleet_node *node, const struct hca *hca,
                          struct strings *parts)
{
    const struct hca_facts *card = hca->card;

    add_part(parts, "PCI", card->pci);
    add_part(parts, "GUID", card->node_guid);
    add_part(parts, "card",
             card->part_number ? card->part_number
                               : fleet_tool_value(node, hca->of, NULL, "part_number"));
    add_part(parts, "card serial", card->serial);
    add_part(parts, "cable", fleet_tool_value(node, hca->of, TOOL_MLXLINK, "cable_part_number"));
    add_part(parts, "cable serial", fleet_tool_value(node, hca->of, TOOL_MLXLINK, "cable_serial"));
    add_part(parts, "switch", hca->port->switch_id ? cabling_far_end(c->arena, hca->port) : NULL);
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

/* `hca` may be NULL. */
static void add_identity(struct campaign *c, size_t place, const struct hca *hca,
                         struct finding *finding)
{
    const struct node *node = &c->nodes[place];
    struct strings *parts = arena_list(c->arena);

    if (!node->report)
        return;
    if (hca)
        add_hca_parts(c, &c->fleet->nodes[place], hca, parts);
    add_part(parts, "node serial", node->report->facts.serial);
    if (parts->count)
        insert_before_logs(finding, arena_text(c->arena, "parts of %s: %s", node_id(c, place),
                                               arena_join(c->arena, parts)));
}

void ticket_add(struct campaign *c, struct finding *finding)
{
    const struct hca *hca;
    const char *signal;

    if (finding->node == NONE)
        return;
    hca = node_hca_of_finding(&c->nodes[finding->node], finding);
    add_identity(c, finding->node, hca, finding);
    if (finding->peer != NONE)
        add_identity(c, finding->peer,
                     hca && hca->rail != NONE ? node_hca_on(&c->nodes[finding->peer], hca->rail)
                                              : NULL,
                     finding);
    signal = hca ? optics_summary(c->arena, &c->fleet->nodes[finding->node], hca->of) : NULL;
    if (signal && finding->kind != FINDING_MISMATCH && finding->kind != FINDING_TOOL)
        insert_before_logs(finding, signal);
}
