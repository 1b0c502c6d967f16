/* What a node has that is unlike its like peers': firmware, driver, rate, FEC, MTU, PCIe links. */
#include <math.h>
#include <stdlib.h>

#include "campaign/fleet.h"
#include "campaign/health.h"
#include "campaign/output.h"
#include "model/figure.h"

/* A number or a text. With neither it is not known, and is compared with nothing. */
struct reading {
    double number;
    const char *text;
    size_t node;
    struct hca *hca;
};

static struct reading number(double value)
{
    return (struct reading){.number = value > 0 ? value : NAN};
}

static struct reading text(const char *value)
{
    return (struct reading){.number = NAN, .text = value};
}

static struct reading read_rate(const struct node *node, const struct hca *hca)
{
    (void)node;
    return number(hca->port->gbps);
}

static struct reading read_width(const struct node *node, const struct hca *hca)
{
    (void)node;
    return number(hca->card->pcie_width);
}

static struct reading read_speed(const struct node *node, const struct hca *hca)
{
    (void)node;
    return number(hca->card->pcie_gts);
}

/* A card whose own link differs has been reported, and would be again. */
static struct reading read_path(const struct node *node, const struct hca *hca)
{
    (void)node;
    return number(hca->oddity ? NAN : hca->card->pcie_gbps);
}

static struct reading read_fec(const struct node *node, const struct hca *hca)
{
    return text(health_tool_value(node, hca, TOOL_MLXLINK, "fec"));
}

static struct reading read_firmware(const struct node *node, const struct hca *hca)
{
    (void)node;
    return text(hca->card->firmware);
}

static struct reading read_driver(const struct node *node, const struct hca *hca)
{
    const struct node_facts *facts = &node->report->facts;

    return text(facts->ofed ? facts->ofed : hca->card->driver_version);
}

static struct reading read_mtu(const struct node *node, const struct hca *hca)
{
    const struct node_facts *facts = &node->report->facts;

    for (size_t i = 0; hca->port->netdevs.count && i < facts->netdev_count; i++)
        if (text_equal(facts->netdevs[i].name, hca->port->netdevs.items[0]))
            return number(facts->netdevs[i].mtu);
    return number(NAN);
}

static const struct property {
    const char *name;
    const char *before;
    const char *after;
    struct reading (*read)(const struct node *node, const struct hca *hca);
    bool less_is_fault;
    bool of_node; /* the same for all of a node's HCAs, so it is said once */
    const char *advice;
} properties[] = {
    {"link rate", "", " Gb/s", read_rate, true, false,
     "check its cable, transceiver and the switch port's speed"},
    {"PCIe width", "x", "", read_width, true, false, "reseat the card"},
    {"PCIe speed", "", " GT/s", read_speed, true, false,
     "reseat the card, and check the slot's setting in the BIOS"},
    {"PCIe path to the host", "", " Gb/s", read_path, true, false,
     "check the uplink of the PCIe switch above it (lspci -vv), and reseat that board"},
    {"FEC", "", "", read_fec, false, false,
     "check the FEC of its switch port, and its cable's type"},
    {"firmware", "", "", read_firmware, false, false, "bring the fleet to one version"},
    {"driver", "", "", read_driver, false, true, "bring the fleet to one version"},
    {"MTU", "", "", read_mtu, false, false, "give its interface the MTU of its peers"},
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

static const char *in_words(struct campaign *c, const struct property *property,
                            const struct reading *reading)
{
    return output_text(c, "%s%s%s", property->before,
                       reading->text ? reading->text : figure(reading->number).text,
                       property->after);
}

static bool is_first_ready(const struct node *node, const struct hca *hca)
{
    for (const struct hca *earlier = node->hcas; earlier < hca; earlier++)
        if (earlier->use == USE_READY)
            return false;
    return true;
}

static void report(struct campaign *c, const struct property *property, const struct reading *odd,
                   const struct reading *usual, size_t usual_count)
{
    bool fault = property->less_is_fault && compare_values(odd, usual) < 0;
    struct finding *finding;

    if (property->of_node && !is_first_ready(&c->nodes[odd->node], odd->hca))
        return;
    if (fault && c->settings->rails > 0) { /* so that a spare takes its place */
        odd->hca->use = USE_DOWN;
        odd->hca->reason = "its link is below its peers'";
    }
    finding = finding_make(
        c, FINDING_MISMATCH, fault ? readiness_severity(c, odd->node) : SEVERITY_WARNING, odd->node,
        property->of_node ? NULL : odd->hca->label, "%s is %s, not %s", property->name,
        in_words(c, property, odd), in_words(c, property, usual));
    strings_addf(&finding->evidence, "it is %s on %s, such as %s", in_words(c, property, usual),
                 counted(usual_count, "like node").text, node_id(c, usual->node));
    finding_advise(finding, "%s",
                   fault || !property->less_is_fault
                       ? property->advice
                       : "see whether it is the others that are slow");
    odd->hca->condemned |= fault;
    if (!odd->hca->oddity)
        odd->hca->oddity = xasprintf("its %s as on like nodes", finding->message);
    finding_file(c, finding);
}

/* The usual value is the most common, and among equally common ones the highest. */
static void judge_readings(struct campaign *c, const struct property *property,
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
            report(c, property, &readings[i], &readings[usual], usual_count);
}

static void judge_rail(struct campaign *c, size_t kind, size_t rail, struct reading *readings)
{
    for (size_t p = 0; p < COUNT_OF(properties); p++) {
        size_t count = 0;

        for (size_t i = 0; i < c->node_count; i++) {
            const struct node *node = &c->nodes[i];
            struct hca *hca = node->kind == kind ? rails_hca_of(node, rail) : NULL;

            if (!hca || hca->use != USE_READY)
                continue;
            readings[count] = properties[p].read(node, hca);
            readings[count].node = i;
            readings[count].hca = hca;
            count += readings[count].text || !isnan(readings[count].number);
        }
        judge_readings(c, &properties[p], readings, count);
    }
}

void mismatch_judge(struct campaign *c)
{
    struct reading *readings = xcalloc(c->node_count, sizeof *readings);

    for (size_t rail = 0; rail < c->rail_count; rail++)
        for (size_t i = 0; i < c->rails[rail].model_count; i++)
            judge_rail(c, c->rails[rail].model_kinds[i], rail, readings);
    free(readings);
}
