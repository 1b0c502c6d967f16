#include "campaign/preflight/mismatch.h"

#include <math.h>
#include <stdlib.h>

#include "common/number_text.h"

/* A number or a text. With neither it is not known, and is compared with nothing. */
struct reading {
    double number;
    const char *text;
    size_t node;
    const struct fleet_port *hca;
};

static struct reading number(double value)
{
    return (struct reading){.number = value > 0 ? value : NAN};
}

static struct reading text(const char *value)
{
    return (struct reading){.number = NAN, .text = value};
}

static struct reading read_rate(const struct fleet_node *node, const struct fleet_port *hca)
{
    (void)node;
    return number(hca->facts->gbps);
}

static struct reading read_width(const struct fleet_node *node, const struct fleet_port *hca)
{
    (void)node;
    return number(hca->card->pcie_width);
}

static struct reading read_speed(const struct fleet_node *node, const struct fleet_port *hca)
{
    (void)node;
    return number(hca->card->pcie_gts);
}

static struct reading read_path(const struct fleet_node *node, const struct fleet_port *hca)
{
    (void)node;
    return number(hca->card->pcie_gbps);
}

static struct reading read_gid_index(const struct fleet_node *node, const struct fleet_port *hca)
{
    (void)node;
    return number(hca->gid && hca->gid->subnet && hca->gid->type != GID_INFINIBAND ? hca->gid->index
                                                                                   : 0);
}

static struct reading read_fec(const struct fleet_node *node, const struct fleet_port *hca)
{
    return text(fleet_tool_value(node, hca, TOOL_MLXLINK, "fec"));
}

static struct reading read_firmware(const struct fleet_node *node, const struct fleet_port *hca)
{
    (void)node;
    return text(hca->card->firmware);
}

static struct reading read_driver(const struct fleet_node *node, const struct fleet_port *hca)
{
    const struct node_facts *facts = &node->report->facts;

    return text(facts->ofed ? facts->ofed : hca->card->driver_version);
}

static struct reading read_mtu(const struct fleet_node *node, const struct fleet_port *hca)
{
    const struct node_facts *facts = &node->report->facts;

    for (size_t i = 0; hca->facts->netdevs.count && i < facts->netdev_count; i++)
        if (text_equal(facts->netdevs[i].name, hca->facts->netdevs.items[0]))
            return number(facts->netdevs[i].mtu);
    return number(NAN);
}

static const struct property {
    const char *name;
    const char *before;
    const char *after;
    struct reading (*read)(const struct fleet_node *node, const struct fleet_port *hca);
    bool less_is_fault;
    bool of_node; /* the same for all of a node's HCAs, so it is said once */
    const char *advice;
    enum cause cause;
} properties[] = {
    {"link rate", "", " Gb/s", read_rate, true, false,
     "check its cable, transceiver and the switch port's speed"},
    {"PCIe width", "x", "", read_width, true, false, "reseat the card", CAUSE_PCIE},
    {"PCIe speed", "", " GT/s", read_speed, true, false,
     "reseat the card, and check the slot's setting in the BIOS", CAUSE_PCIE},
    {"PCIe path to the host", "", " Gb/s", read_path, true, false,
     "check the uplink of the PCIe switch above it (lspci -vv), and reseat that board", CAUSE_PCIE},
    {"FEC", "", "", read_fec, false, false,
     "check the FEC of its switch port, and its cable's type"},
    {"firmware", "", "", read_firmware, false, false, "bring the fleet to one version"},
    {"driver", "", "", read_driver, false, true, "bring the fleet to one version"},
    {"MTU", "", "", read_mtu, false, false, "give its interface the MTU of its peers", CAUSE_MTU},
    {"GID index", "", "", read_gid_index, false, false,
     "a job that sets NCCL_IB_GID_INDEX fails here; add the addresses as on its peers, or leave "
     "that unset",
     CAUSE_GID_INDEX},
};

static int compare_values(const struct reading *a, const struct reading *b)
{
    if (a->text && b->text)
        return text_equal(a->text, b->text) ? 0 : text_compare_natural(a->text, b->text);
    return (a->number > b->number) - (a->number < b->number);
}

static int compare_readings(const void *x, const void *y)
{
    const struct reading *a = x, *b = y;
    int order = compare_values(a, b);

    return order ? order : (a->node > b->node) - (a->node < b->node);
}

static const char *in_words(struct preflight *p, const struct property *property,
                            const struct reading *reading)
{
    return arena_text(p->arena, "%s%s%s", property->before,
                      reading->text ? reading->text : figure(reading->number).text,
                      property->after);
}

static bool is_first_ready(const struct preflight *p, size_t node, const struct fleet_port *hca)
{
    for (const struct fleet_port *earlier = p->fleet->nodes[node].ports; earlier < hca; earlier++)
        if (preflight_is_ready(p, node, earlier))
            return false;
    return true;
}

/* Whether an earlier finding on the port accounts for this difference. */
static bool is_explained(const struct port_result *result, const struct property *property)
{
    if (property->read == read_path && result->oddity)
        return true;
    return property->read == read_rate
               ? result->slowed_by == CAUSE_BOND
               : property->cause == CAUSE_PCIE && result->slowed_by == CAUSE_PCIE;
}

static void report(struct preflight *p, const struct property *property, const struct reading *odd,
                   const struct reading *usual, size_t usual_count)
{
    bool fault = property->less_is_fault && compare_values(odd, usual) < 0;
    struct port_result *result = preflight_port(p, odd->node, odd->hca);
    struct finding *finding;

    if (property->of_node && !is_first_ready(p, odd->node, odd->hca))
        return;
    finding =
        finding_make(p->arena, FINDING_MISMATCH,
                     fault ? preflight_demote(p, odd->node, odd->hca) : SEVERITY_WARNING, odd->node,
                     property->of_node ? NULL : odd->hca->label, "%s is %s, not %s", property->name,
                     in_words(p, property, odd), in_words(p, property, usual));
    strings_addf(&finding->evidence, "it is %s on %s, such as %s", in_words(p, property, usual),
                 counted(usual_count, "similar node").text, fleet_node_id(p->fleet, usual->node));
    finding_advise(finding, "%s",
                   fault || !property->less_is_fault
                       ? property->advice
                       : "see whether it is the others that are slow");
    finding->cause = property->cause;
    result->condemned |= fault;
    if (!result->oddity && property->cause != CAUSE_GID_INDEX)
        result->oddity = arena_text(p->arena, "its %s as on similar nodes", finding->message);
    preflight_file(p, finding);
}

/* The usual value is the most common, and among equally common ones the highest. */
static void judge_readings(struct preflight *p, const struct property *property,
                           struct reading *readings, size_t count)
{
    size_t usual = 0, usual_count = 0, alike = 0;

    while (alike < count && compare_values(&readings[0], &readings[alike]) == 0)
        alike++;
    if (alike == count)
        return;
    array_sort(readings, count, sizeof *readings, compare_readings);
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && compare_values(&readings[start], &readings[end]) == 0)
            end++;
        if (end - start >= usual_count) {
            usual = start;
            usual_count = end - start;
        }
    }
    for (size_t i = 0; i < count; i++)
        if (i < usual || i >= usual + usual_count)
            report(p, property, &readings[i], &readings[usual], usual_count);
}

static void judge_rail(struct preflight *p, size_t kind, size_t rail, struct reading *readings)
{
    for (const struct property *property = properties; property < properties + COUNT_OF(properties);
         property++) {
        size_t count = 0;

        for (size_t i = 0; i < p->fleet->node_count; i++) {
            const struct fleet_node *node = &p->fleet->nodes[i];
            const struct fleet_port *hca = node->kind == kind ? fleet_port_on(node, rail) : NULL;

            if (!preflight_is_ready(p, i, hca) || is_explained(preflight_port(p, i, hca), property))
                continue;
            readings[count] = property->read(node, hca);
            readings[count].node = i;
            readings[count].hca = hca;
            count += readings[count].text || !isnan(readings[count].number);
        }
        judge_readings(p, property, readings, count);
    }
}

void mismatch_judge(struct preflight *p)
{
    struct reading *readings = xcalloc(p->fleet->node_count, sizeof *readings);

    for (size_t rail = 0; rail < p->fleet->rail_count; rail++)
        for (size_t kind = 0; kind < p->fleet->kind_count; kind++)
            if (fleet_census(p->fleet, kind, rail)->model)
                judge_rail(p, kind, rail, readings);
    free(readings);
}
