/* The JSON report that --baseline names -> what its good nodes had. */
#include <math.h>
#include <stdlib.h>

#include "cli/options.h"
#include "cli/report_file.h"
#include "common/statistics.h"

static void add_once(struct strings *list, const char *text)
{
    if (text && !strings_contain(list, text))
        strings_add(list, text);
}

static bool is_rail(const struct summary_node *node, const struct hca_row *hca)
{
    return summary_is_rail(hca, !node->details.image.settings);
}

static size_t count_rails(const struct summary_node *node)
{
    size_t count = 0;

    for (size_t i = 0; i < node->row.hca_count; i++)
        count += is_rail(node, &node->row.hcas[i]);
    return count;
}

static bool has_tool(const struct summary_node *node, const char *name)
{
    for (size_t i = 0; i < node->row.tool_count; i++)
        if (text_equal(node->row.tools[i].name, name) &&
            (text_equal(node->row.tools[i].status, "pass") ||
             text_equal(node->row.tools[i].reason, "needs-root")))
            return true;
    return false;
}

static void take_tools(const struct summary_node *model, struct baseline *out)
{
    const struct fleet_summary *summary = out->summary;

    for (size_t t = 0; t < model->row.tool_count; t++) {
        const char *name = model->row.tools[t].name;
        bool everywhere = true;

        for (size_t i = 0; everywhere && i < summary->node_count; i++)
            everywhere = !summary->nodes[i].counted || has_tool(&summary->nodes[i], name);
        if (everywhere)
            add_once(&out->tools, name);
    }
}

static struct baseline_network network_of(const struct netdev_facts *netdev)
{
    return (struct baseline_network){netdev && netdev->mtu > 0 ? netdev->mtu : 0,
                                     summary_prefix_bits(netdev)};
}

/* Every good node must pass its own baseline: the least MTU, and a prefix length that all had. */
static struct baseline_network common_network(struct baseline_network a, struct baseline_network b)
{
    return (struct baseline_network){a.mtu < b.mtu ? a.mtu : b.mtu,
                                     a.prefix_bits == b.prefix_bits ? a.prefix_bits : 0};
}

static struct baseline_rail rail_of(const struct summary_node *node, const struct hca_row *hca)
{
    const struct device_details *device = summary_device(node, hca);
    struct baseline_network network = network_of(summary_netdev(node, hca));

    return (struct baseline_rail){.link_gbps = fmax(hca->gbps, 0),
                                  .mtu = network.mtu,
                                  .prefix_bits = network.prefix_bits,
                                  .pcie_gbps = device ? fmax(device->pcie_gbps, 0) : 0};
}

/* Lowers a rail's facts to those of the same rail on another node. */
static void lower_rail(const struct summary_node *node, const char *name,
                       struct baseline_rail *rail)
{
    for (size_t i = 0; i < node->row.hca_count; i++) {
        const struct hca_row *hca = &node->row.hcas[i];
        struct baseline_rail other;

        if (!is_rail(node, hca) || !text_equal(hca->rail, name))
            continue;
        other = rail_of(node, hca);
        rail->mtu = other.mtu < rail->mtu ? other.mtu : rail->mtu;
        rail->prefix_bits = other.prefix_bits == rail->prefix_bits ? rail->prefix_bits : 0;
        rail->pcie_gbps = fmin(rail->pcie_gbps, other.pcie_gbps);
    }
}

static int compare_rails(const void *x, const void *y)
{
    const struct baseline_rail *a = x, *b = y;

    return statistics_compare(&b->link_gbps, &a->link_gbps);
}

static void take_rails(const struct summary_node *model, struct baseline *out)
{
    const struct fleet_summary *summary = out->summary;

    for (size_t i = 0; i < model->row.hca_count; i++) {
        const struct hca_row *hca = &model->row.hcas[i];
        struct baseline_rail rail = rail_of(model, hca);

        if (!is_rail(model, hca))
            continue;
        for (size_t n = 0; n < summary->node_count; n++)
            if (summary->nodes[n].counted)
                lower_rail(&summary->nodes[n], hca->rail, &rail);
        *APPEND(out->rails, out->rail_count) = rail;
    }
    array_sort(out->rails, out->rail_count, sizeof *out->rails, compare_rails);
}

static void take_node(const struct summary_node *node, bool first, struct baseline *out)
{
    struct baseline_network primary = network_of(summary_primary(node));
    int64_t memlock_bytes = node_details_memlock_bytes(&node->details);
    int gpus = (int)node->details.gpu_count;

    add_once(&out->ofed, node->row.ofed);
    for (size_t i = 0; i < node->row.hca_count; i++)
        if (is_rail(node, &node->row.hcas[i]))
            add_once(&out->firmware, node->row.hcas[i].firmware);
    out->primary = first ? primary : common_network(out->primary, primary);
    if (first || memlock_bytes < out->memlock_bytes)
        out->memlock_bytes = memlock_bytes > 0 ? memlock_bytes : 0;
    if (first || gpus < out->gpus)
        out->gpus = gpus;
}

int baseline_read(const char *path, struct baseline *out, struct error *err)
{
    const struct summary_node *model = NULL;

    out->summary = xcalloc(1, sizeof *out->summary);
    if (report_file_read(path, out->summary, err) < 0)
        return -1;
    out->campaign = out->summary->campaign;
    options_bearing_on_figures(&out->figure_options);
    for (size_t i = 0; i < out->summary->node_count; i++) {
        struct summary_node *node = &out->summary->nodes[i];

        node->counted = node->row.status == NODE_GOOD;
        if (!node->counted)
            continue;
        take_node(node, !model, out);
        if (!model || count_rails(node) < count_rails(model))
            model = node;
    }
    if (!model || count_rails(model) == 0)
        return error_set(
            err,
            "%s has no good node with a rail; use the report of a healthy run without --passive",
            path);
    take_rails(model, out);
    take_tools(model, out);
    return 0;
}

void baseline_free(struct baseline *baseline)
{
    if (baseline->summary)
        summary_free(baseline->summary);
    free(baseline->summary);
    free(baseline->rails);
    strings_free(&baseline->firmware);
    strings_free(&baseline->ofed);
    strings_free(&baseline->tools);
    strings_free(&baseline->figure_options);
    *baseline = (struct baseline){0};
}
