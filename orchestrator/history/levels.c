#include "history/levels.h"

#include <math.h>
#include <stdlib.h>

#include "common/statistics.h"

enum {
    HISTORY_CAMPAIGNS = 12,
    /* Of so many figures the lowest is dropped, lest one bad night hide every later fall. */
    TRIMMED_FROM = 6,
};

static bool counts(const struct node_figure *figure, enum level_basis basis)
{
    return figure->gbps > 0 && (basis == LEVELS_MEASURED || figure->passed) &&
           !(basis == LEVELS_SURVEYED && figure->retest);
}

static bool names(const struct strings *labels, const char *label)
{
    return strings_contain(labels, "") || (label && strings_contain(labels, label));
}

static struct level *level_of(struct levels *levels, const struct campaign_node *visit,
                              const struct node_figure *figure)
{
    const struct node_card *card = campaign_node_card(visit, figure->hca);
    const char *label = card ? card->label : NULL, *address = card ? NULL : figure->address;
    struct level *level;

    for (level = levels->items; level && level < levels->items + levels->count; level++)
        if (level->hca == figure->hca && level->check == figure->check &&
            level->sent == figure->sent && text_equal(level->test, figure->test) &&
            text_equal(level->address, address))
            return level;
    level = APPEND(levels->items, levels->count);
    *level = (struct level){.hca = figure->hca,
                            .identity = xstrdup(card ? card->identity : NULL),
                            .label = xstrdup(label),
                            .link_gbps = card && card->gbps > 0 ? card->gbps : 0,
                            .address = xstrdup(address),
                            .check = figure->check,
                            .test = xstrdup(figure->test),
                            .sent = figure->sent,
                            .drifted = strings_contain(&visit->drifted, label ? label : ""),
                            .blamed = names(&visit->blamed, label)};
    return level;
}

static void mark_only_networks(struct levels *levels)
{
    for (size_t i = 0; i < levels->count; i++) {
        struct level *level = &levels->items[i];

        level->only = true;
        for (size_t j = 0; level->address && j < levels->count; j++)
            level->only &=
                !levels->items[j].address || text_equal(levels->items[j].address, level->address);
    }
}

int levels_read(struct db *db, struct campaign_node *visit, enum level_basis basis,
                struct levels *out, struct error *err)
{
    int status = campaign_node_fill_bandwidths(db, visit, err);

    *out = (struct levels){0};
    for (size_t i = 0; status == 0 && i < visit->figure_count; i++) {
        const struct node_figure *figure = &visit->figures[i];
        struct level *level;

        if (!counts(figure, basis))
            continue;
        level = level_of(out, visit, figure);
        level->gbps = fmax(level->gbps, figure->gbps);
        *APPEND(level->partners, level->partner_count) = (struct level_partner){
            figure->partner, figure->partner_hca, xstrdup(figure->partner_address)};
    }
    mark_only_networks(out);
    campaign_node_empty(visit);
    return status;
}

void levels_free(struct levels *levels)
{
    for (size_t i = 0; i < levels->count; i++) {
        struct level *level = &levels->items[i];

        for (size_t p = 0; p < level->partner_count; p++)
            free(level->partners[p].address);
        free(level->partners);
        free(level->identity);
        free(level->label);
        free(level->address);
        free(level->test);
    }
    free(levels->items);
    *levels = (struct levels){0};
}

const struct level *levels_find(const struct levels *levels, const struct level *wanted)
{
    for (size_t i = 0; i < levels->count; i++) {
        const struct level *level = &levels->items[i];

        if (level->check == wanted->check && level->sent == wanted->sent &&
            text_equal(level->test, wanted->test) &&
            text_equal(level->identity, wanted->identity) &&
            ((level->only && wanted->only) || text_equal(level->address, wanted->address)))
            return level;
    }
    return NULL;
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
 * counts as steadier than the node's levels of that check are on average.
 */
static void set_noise(struct level *level, const struct levels *levels)
{
    struct norm *norm = &level->norm;
    double sum = 0, count = 0;

    for (size_t i = 0; i < levels->count; i++) {
        if (levels->items[i].check == level->check && levels->items[i].norm.count > 1) {
            sum += levels->items[i].norm.variance;
            count++;
        }
    }
    if (norm->count && count > 0)
        norm->noise = (4 + 4.0 / (double)norm->count) * sqrt(fmax(norm->variance, sum / count));
}

static void set_norm(struct level *level, const struct campaign_nodes *visits,
                     const struct levels *past)
{
    struct norm *norm = &level->norm;
    double gbps[HISTORY_CAMPAIGNS];

    for (size_t i = 0; i < visits->count; i++) {
        const struct level *then = levels_find(&past[i], level);

        norm->lapsed |= i == 0 && then && then->drifted;
        if (!then || then->link_gbps != level->link_gbps || then->drifted || then->blamed)
            continue;
        if (norm->count == 0) {
            norm->latest = visits->items[i].id;
            norm->campaign = visits->items[i].campaign;
        }
        gbps[norm->count++] = then->gbps;
    }
    if (norm->count == 0)
        return;
    norm->median_gbps = statistics_median(gbps, norm->count);
    norm->least_gbps = gbps[0];
    norm->most_gbps = gbps[norm->count - 1];
    norm->variance = variance_of(gbps, norm->count) / (norm->median_gbps * norm->median_gbps);
}

int levels_recall(struct db *db, const struct campaign_node *visit, int before,
                  struct levels *levels, struct error *err)
{
    struct levels past[HISTORY_CAMPAIGNS] = {0};
    struct campaign_nodes visits;
    int status = campaign_nodes_comparable(db, visit, before, HISTORY_CAMPAIGNS, &visits, err);

    for (size_t i = 0; status == 0 && i < visits.count; i++)
        status = levels_read(db, &visits.items[i], LEVELS_SURVEYED, &past[i], err);
    for (size_t i = 0; status == 0 && i < levels->count; i++)
        set_norm(&levels->items[i], &visits, past);
    for (size_t i = 0; i < levels->count; i++)
        set_noise(&levels->items[i], levels);
    for (size_t i = 0; i < visits.count; i++)
        levels_free(&past[i]);
    schema_free(&campaign_nodes_schema, &visits);
    return status;
}
