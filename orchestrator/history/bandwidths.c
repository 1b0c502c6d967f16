#include "history/bandwidths.h"

#include <math.h>
#include <stdlib.h>

#include "common/statistics.h"

enum {
    /* Of so many figures the lowest is dropped, lest one bad night hide every later fall. */
    TRIMMED_FROM = 6,
};

static bool counts(const struct node_figure *figure, enum bandwidth_basis basis)
{
    return figure->gbps > 0 && (basis == BANDWIDTHS_MEASURED || figure->passed) &&
           !(basis == BANDWIDTHS_SURVEYED && figure->retest);
}

static bool names(const struct strings *labels, const char *label)
{
    return strings_contain(labels, "") || (label && strings_contain(labels, label));
}

static struct bandwidth *bandwidth_of(struct bandwidths *bandwidths,
                                      const struct campaign_node *node,
                                      const struct node_figure *figure)
{
    const struct node_card *card = campaign_node_card(node, figure->hca);
    const char *label = card ? card->label : NULL, *address = card ? NULL : figure->address;
    struct bandwidth *bandwidth;

    for (bandwidth = bandwidths->items;
         bandwidth && bandwidth < bandwidths->items + bandwidths->count; bandwidth++)
        if (bandwidth->hca == figure->hca && bandwidth->check == figure->check &&
            bandwidth->sent == figure->sent && text_equal(bandwidth->test, figure->test) &&
            text_equal(bandwidth->address, address))
            return bandwidth;
    bandwidth = APPEND(bandwidths->items, bandwidths->count);
    *bandwidth = (struct bandwidth){.hca = figure->hca,
                                    .identity = xstrdup(card ? card->identity : NULL),
                                    .label = xstrdup(label),
                                    .link_gbps = card && card->gbps > 0 ? card->gbps : 0,
                                    .address = xstrdup(address),
                                    .check = figure->check,
                                    .test = xstrdup(figure->test),
                                    .sent = figure->sent,
                                    .drifted = strings_contain(&node->drifted, label ? label : ""),
                                    .blamed = names(&node->blamed, label)};
    return bandwidth;
}

static void mark_only_networks(struct bandwidths *bandwidths)
{
    for (size_t i = 0; i < bandwidths->count; i++) {
        struct bandwidth *bandwidth = &bandwidths->items[i];

        bandwidth->only = true;
        for (size_t j = 0; bandwidth->address && j < bandwidths->count; j++)
            bandwidth->only &= !bandwidths->items[j].address ||
                               text_equal(bandwidths->items[j].address, bandwidth->address);
    }
}

int bandwidths_read(struct db *db, struct campaign_node *node, enum bandwidth_basis basis,
                    struct bandwidths *out, struct error *err)
{
    int status = campaign_node_fill_bandwidths(db, node, err);

    *out = (struct bandwidths){0};
    for (size_t i = 0; status == 0 && i < node->figure_count; i++) {
        const struct node_figure *figure = &node->figures[i];
        struct bandwidth *bandwidth;

        if (!counts(figure, basis))
            continue;
        bandwidth = bandwidth_of(out, node, figure);
        bandwidth->gbps = fmax(bandwidth->gbps, figure->gbps);
        *APPEND(bandwidth->partners, bandwidth->partner_count) = (struct bandwidth_partner){
            figure->partner, figure->partner_hca, xstrdup(figure->partner_address)};
    }
    mark_only_networks(out);
    campaign_node_empty(node);
    return status;
}

void bandwidths_free(struct bandwidths *bandwidths)
{
    for (size_t i = 0; i < bandwidths->count; i++) {
        struct bandwidth *bandwidth = &bandwidths->items[i];

        for (size_t p = 0; p < bandwidth->partner_count; p++)
            free(bandwidth->partners[p].address);
        free(bandwidth->partners);
        free(bandwidth->identity);
        free(bandwidth->label);
        free(bandwidth->address);
        free(bandwidth->test);
    }
    free(bandwidths->items);
    *bandwidths = (struct bandwidths){0};
}

const struct bandwidth *bandwidths_find(const struct bandwidths *bandwidths,
                                        const struct bandwidth *wanted)
{
    for (size_t i = 0; i < bandwidths->count; i++) {
        const struct bandwidth *bandwidth = &bandwidths->items[i];

        if (bandwidth->check == wanted->check && bandwidth->sent == wanted->sent &&
            text_equal(bandwidth->test, wanted->test) &&
            text_equal(bandwidth->identity, wanted->identity) &&
            ((bandwidth->only && wanted->only) || text_equal(bandwidth->address, wanted->address)))
            return bandwidth;
    }
    return NULL;
}

static void widen_range(struct node_ranges *ranges, enum test test, const struct bandwidth *by)
{
    for (struct node_range *r = ranges->items; r < END_OF(ranges->items, ranges->count); r++) {
        if (r->test == test && r->link_gbps == by->link_gbps) {
            r->least_gbps = fmin(r->least_gbps, by->gbps);
            r->most_gbps = fmax(r->most_gbps, by->gbps);
            return;
        }
    }
    *APPEND(ranges->items, ranges->count) =
        (struct node_range){test, by->link_gbps, by->gbps, by->gbps};
}

struct node_ranges bandwidths_ranges(const struct bandwidths *bandwidths)
{
    struct node_ranges ranges = {0};

    for (size_t i = 0; i < bandwidths->count; i++)
        for (enum test test = 0; test < TEST_COUNT; test++)
            if (test_check(test) == bandwidths->items[i].check &&
                text_equal(test_name(test), bandwidths->items[i].test))
                widen_range(&ranges, test, &bandwidths->items[i]);
    return ranges;
}

static double variance_of(const double *sorted, size_t count)
{
    double mean = 0, squares = 0;

    sorted += count >= TRIMMED_FROM;
    count -= count >= TRIMMED_FROM;
    for (size_t i = 0; i < count; i++)
        mean += sorted[i] / (double)count;
    for (size_t i = 0; i < count; i++)
        squares += (sorted[i] - mean) * (sorted[i] - mean);
    return count < 2 ? 0 : squares / (double)(count - 1);
}

/*
 * A few figures may agree by luck. So the fewer they are, the more deviations it takes, and none
 * counts as steadier than the node's bandwidths of that check are on average.
 */
static void set_noise(struct bandwidth *bandwidth, const struct bandwidths *bandwidths)
{
    struct usual_bandwidth *usual = &bandwidth->usual;
    double sum = 0, count = 0;

    for (size_t i = 0; i < bandwidths->count; i++) {
        if (bandwidths->items[i].check == bandwidth->check &&
            bandwidths->items[i].usual.count > 1) {
            sum += bandwidths->items[i].usual.variance;
            count++;
        }
    }
    if (usual->count && count > 0)
        usual->noise = (4 + 4.0 / (double)usual->count) * sqrt(fmax(usual->variance, sum / count));
}

static void set_usual(struct bandwidth *bandwidth, const struct campaign_nodes *nodes,
                      const struct bandwidths *past)
{
    struct usual_bandwidth *usual = &bandwidth->usual;
    double gbps[HISTORY_CAMPAIGNS];

    for (size_t i = 0; i < nodes->count; i++) {
        const struct bandwidth *then = bandwidths_find(&past[i], bandwidth);

        usual->drifted |= i == 0 && then && then->drifted;
        if (!then || then->link_gbps != bandwidth->link_gbps || then->drifted || then->blamed)
            continue;
        if (usual->count == 0) {
            usual->latest = nodes->items[i].id;
            usual->campaign = nodes->items[i].campaign;
        }
        gbps[usual->count++] = then->gbps;
    }
    if (usual->count == 0)
        return;
    usual->median_gbps = statistics_median(gbps, usual->count);
    usual->least_gbps = gbps[0];
    usual->most_gbps = gbps[usual->count - 1];
    usual->variance = variance_of(gbps, usual->count) / (usual->median_gbps * usual->median_gbps);
}

int bandwidths_read_usual(struct db *db, const struct campaign_node *node, int before,
                          struct bandwidths *bandwidths, struct error *err)
{
    struct bandwidths past[HISTORY_CAMPAIGNS] = {0};
    struct campaign_nodes nodes;
    int status = campaign_nodes_comparable(db, node, before, HISTORY_CAMPAIGNS, &nodes, err);

    for (size_t i = 0; status == 0 && i < nodes.count; i++)
        status = bandwidths_read(db, &nodes.items[i], BANDWIDTHS_SURVEYED, &past[i], err);
    for (size_t i = 0; status == 0 && i < bandwidths->count; i++)
        set_usual(&bandwidths->items[i], &nodes, past);
    for (size_t i = 0; i < bandwidths->count; i++)
        set_noise(&bandwidths->items[i], bandwidths);
    for (size_t i = 0; i < nodes.count; i++)
        bandwidths_free(&past[i]);
    schema_free(&campaign_nodes_schema, &nodes);
    return status;
}
