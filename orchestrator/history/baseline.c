#include "history/baseline.h"

#include <math.h>
#include <stdlib.h>

#include "common/number_text.h"
#include "common/statistics.h"
#include "history/fleets.h"
#include "history/report_file.h"
#include "protocol/tools.h"

enum {
    CHANGES_SHOWN = 4, /* under each heading */
};

static void add_once(struct strings *list, const char *text)
{
    if (text && !strings_contain(list, text))
        strings_add(list, text);
}

static bool is_rail(const struct summary_node *node, const struct hca_row *hca)
{
    return summary_is_rail(hca, !node->image.settings);
}

static size_t count_rails(const struct summary_node *node)
{
    size_t count = 0;

    for (size_t i = 0; i < node->hca_count; i++)
        count += is_rail(node, &node->hcas[i]);
    return count;
}

static bool has_tool(const struct summary_node *node, const char *name)
{
    for (size_t i = 0; i < node->tool_count; i++)
        if (text_equal(node->tools[i].name, name) &&
            (text_equal(node->tools[i].status, tool_status_names[TOOL_PASS]) ||
             text_equal(node->tools[i].reason, tool_reason_names[TOOL_NEEDS_ROOT])))
            return true;
    return false;
}

static void take_tools(const struct summary_node *model, struct baseline *out)
{
    const struct fleet_summary *summary = out->summary;

    for (size_t t = 0; t < model->tool_count; t++) {
        const char *name = model->tools[t].name;
        bool everywhere = true;

        for (size_t i = 0; everywhere && i < summary->node_count; i++)
            everywhere = !summary->nodes[i].counted || has_tool(&summary->nodes[i], name);
        if (everywhere)
            add_once(&out->tools, name);
    }
}

static struct baseline_network network_of(const struct summary_node *node,
                                          const struct netdev_facts *netdev)
{
    return (struct baseline_network){netdev && netdev->mtu > 0 ? netdev->mtu : 0,
                                     summary_prefix_bits(node, netdev)};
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
    struct baseline_network network = network_of(node, summary_netdev(node, hca));

    return (struct baseline_rail){.link_gbps = fmax(hca->gbps, 0),
                                  .mtu = network.mtu,
                                  .prefix_bits = network.prefix_bits,
                                  .pcie_gbps = device ? fmax(device->pcie_gbps, 0) : 0};
}

/* Lowers a rail's facts to those of the same rail on another node. */
static void lower_rail(const struct summary_node *node, const char *name,
                       struct baseline_rail *rail)
{
    for (size_t i = 0; i < node->hca_count; i++) {
        const struct hca_row *hca = &node->hcas[i];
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

    for (size_t i = 0; i < model->hca_count; i++) {
        const struct hca_row *hca = &model->hcas[i];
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
    struct baseline_network primary = network_of(node, summary_primary(node));
    int64_t memlock_bytes = summary_memlock_bytes(node);
    int gpus = (int)node->gpu_count;

    add_once(&out->ofed, node->ofed);
    for (size_t i = 0; i < node->hca_count; i++)
        if (is_rail(node, &node->hcas[i]))
            add_once(&out->firmware, node->hcas[i].firmware);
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
    for (size_t i = 0; i < out->summary->node_count; i++) {
        struct summary_node *node = &out->summary->nodes[i];

        node->counted = node->status == NODE_GOOD && !node->partner;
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

enum omission {
    OMITTED_CONGESTED,
    OMITTED_NOT_MEASURED,
    OMITTED_NOT_IN_BASELINE,
    OMITTED_UNLIKE,
    OMITTED_NOT,
};

static enum omission omission_of(const struct fleet_figure *f)
{
    if (isnan(f->before))
        return OMITTED_NOT_IN_BASELINE;
    if (isnan(f->after))
        return f->congested ? OMITTED_CONGESTED : OMITTED_NOT_MEASURED;
    return f->alike ? OMITTED_NOT : OMITTED_UNLIKE;
}

static void note_omissions(const struct fleet_difference *d, struct strings *notes)
{
    static const char *const reasons[] = {
        [OMITTED_CONGESTED] = "no figure was free of congestion",
        [OMITTED_NOT_MEASURED] = "this campaign has no such figure",
        [OMITTED_NOT_IN_BASELINE] = "it has no such figure",
        [OMITTED_UNLIKE] = "its links were faster or of another kind",
    };

    for (enum omission why = 0; why < OMITTED_NOT; why++) {
        struct buffer names = {0};

        for (size_t i = 0; i < d->figure_count; i++) {
            char *name = fleet_figure_name(&d->figures[i]);

            if (omission_of(&d->figures[i]) == why)
                buffer_printf(&names, "%s%s", names.length ? "; " : "", name);
            free(name);
        }
        if (names.length)
            strings_addf(notes, "not held against the baseline, as %s: %s", reasons[why],
                         names.data);
        buffer_free(&names);
    }
    if (d->unknown.count)
        strings_add(notes, "the baseline is of an earlier release, which stored fewer facts; make "
                           "a new one to hold nodes to them all");
}

static void add_heading(const struct fleet_difference *d, enum heading heading,
                        struct strings *evidence)
{
    struct buffer line = {0};
    size_t count = 0;

    for (const struct fleet_change *c = d->changes; c && c < d->changes + d->change_count; c++)
        if (c->heading == heading && count++ < CHANGES_SHOWN)
            buffer_printf(&line, "%s%s %s -> %s", count > 1 ? "; " : "", c->what,
                          c->before ? c->before : "none", c->after ? c->after : "none");
    if (count > CHANGES_SHOWN)
        buffer_printf(&line, "; and %zu more, which railcheck diff lists", count - CHANGES_SHOWN);
    if (count || heading != HEADING_OPTIONS)
        strings_addf(evidence, "%s: %s", heading_names[heading],
                     count ? line.data : "nothing that both stored has changed");
    buffer_free(&line);
}

static int store_fall(struct db *db, int campaign, double ratio, const struct fleet_difference *d,
                      const struct fleet_figure *f, struct error *err)
{
    char *name = fleet_figure_name(f);
    struct finding finding = {
        SEVERITY_FAULT,
        FINDING_MISMATCH,
        .node = NONE,
        .peer = NONE,
        .message = xasprintf("%s has a median of %s %s, not %s", name, figure(f->after).text,
                             f->unit, figure(f->before).text),
        .advice = xstrdup(fleets_next_campaign(d)),
        .demand = {test_check(f->measured), 1u << f->measured},
    };
    int status;

    if (summary_is_latency(f->measured)) {
        finding.demand.limit_us = fleets_limit_us(f->before, ratio);
        strings_addf(&finding.evidence,
                     "that is over the %s us that the baseline, campaign %d, allows",
                     figure(finding.demand.limit_us).text, d->before.campaign);
    } else {
        finding.demand.gate_gbps = f->before * ratio;
        strings_addf(&finding.evidence, "that is under %s of the baseline, campaign %d",
                     figure(ratio).text, d->before.campaign);
    }
    for (enum heading heading = 0; heading < HEADING_COUNT; heading++)
        add_heading(d, heading, &finding.evidence);
    status = amend_fleet_finding(db, campaign, &finding, err);
    strings_free(&finding.evidence);
    free(finding.message);
    free(finding.advice);
    free(name);
    return status;
}

static int store_outcome(struct db *db, int campaign, double ratio, struct campaign_end *outcome,
                         const struct fleet_difference *d, struct error *err)
{
    struct strings notes = {0};
    int status = 0;

    if (amend_begin(db, err) < 0)
        return -1;
    for (size_t i = 0; status == 0 && i < d->figure_count; i++) {
        const struct fleet_figure *f = &d->figures[i];

        outcome->incomplete |= omission_of(f) == OMITTED_CONGESTED;
        if (omission_of(f) == OMITTED_NOT && f->fallen)
            status = store_fall(db, campaign, ratio, d, f, err);
    }
    note_omissions(d, &notes);
    for (size_t i = 0; status == 0 && i < notes.count; i++)
        status = amend_note(db, campaign, notes.items[i], err);
    strings_free(&notes);
    return amend_end(db, status, err);
}

int baseline_review(struct db *db, int campaign, const struct settings *settings,
                    struct campaign_end *outcome, struct error *err)
{
    const struct baseline *baseline = &settings->baseline;
    struct fleet_difference difference;
    struct fleet_summary now;
    int result;

    if (!baseline->summary || outcome->interrupted)
        return 0;
    result = summary_of_campaign(db, campaign, &now, err);
    if (result == 0) {
        fleets_compare(baseline->summary, &now, settings->min_ratio, &baseline->figure_options,
                       &difference);
        result = store_outcome(db, campaign, settings->min_ratio, outcome, &difference, err);
        schema_free(&fleet_difference_schema, &difference);
    }
    summary_free(&now);
    return result;
}
