#include "history/fleet_figures.h"

#include <math.h>
#include <stdlib.h>

#include "common/statistics.h"

/* Other instances may be a switch further apart, which adds a fixed time and not a share. */
#define LATENCY_SLACK_US 1.0

/* The figures of one test over one kind of link, one for each link of each node. */
struct series {
    enum test test;
    enum link_kind over;
    double link_gbps; /* of a rail; 0 where it is not known, and off the rails */
    double *values;
    size_t count;
    bool congested;
    const struct series *counterpart;
};

struct all_series {
    struct series *items;
    size_t count;
};

static int compare_series(const void *x, const void *y)
{
    const struct series *a = x, *b = y;

    if (a->test != b->test)
        return a->test < b->test ? -1 : 1;
    if (a->over != b->over)
        return a->over < b->over ? -1 : 1;
    return statistics_compare(&b->link_gbps, &a->link_gbps);
}

/* A link counts in its worse direction, or of two nodes one direction could halve unnoticed. */
static void add_figure(struct all_series *all, const struct summary_figure *figure)
{
    struct series key = {figure->test, figure->over,
                         figure->rail ? fmax(figure->rail->gbps, 0) : 0};
    double sent = figure->best[DIRECTION_SENT], received = figure->best[DIRECTION_RECEIVED];
    double worse = summary_is_latency(figure->test) ? fmax(sent, received) : fmin(sent, received);
    size_t at = 0;

    while (at < all->count && compare_series(&all->items[at], &key) != 0)
        at++;
    if (at == all->count)
        *APPEND(all->items, all->count) = key;
    all->items[at].congested |= figure->congested;
    if (worse > 0)
        *APPEND(all->items[at].values, all->items[at].count) = worse;
}

static struct all_series collect(const struct fleet_summary *summary)
{
    struct all_series all = {0};

    for (size_t n = 0; n < summary->node_count; n++)
        for (size_t i = 0; summary->nodes[n].counted && i < summary->nodes[n].figure_count; i++)
            add_figure(&all, &summary->nodes[n].figures[i]);
    array_sort(all.items, all.count, sizeof *all.items, compare_series);
    return all;
}

static void free_series(struct all_series *all)
{
    for (size_t i = 0; i < all->count; i++)
        free(all->items[i].values);
    free(all->items);
}

static void join(struct series *a, struct series *b)
{
    a->counterpart = b;
    b->counterpart = a;
}

/* The only series of the same test that has no counterpart yet, on or off the rails like `like`. */
static struct series *find_lone(const struct all_series *all, const struct series *like)
{
    struct series *found = NULL;

    for (size_t i = 0; i < all->count; i++) {
        struct series *series = &all->items[i];

        if (series->counterpart || series->test != like->test ||
            (series->over == OVER_RAIL) != (like->over == OVER_RAIL))
            continue;
        if (found)
            return NULL;
        found = series;
    }
    return found;
}

/* Like goes with like, and then a fleet of 200G rails with one of 400G rails. */
static void match(const struct all_series *before, const struct all_series *after)
{
    for (size_t i = 0; i < before->count; i++)
        for (size_t j = 0; j < after->count; j++)
            if (compare_series(&before->items[i], &after->items[j]) == 0)
                join(&before->items[i], &after->items[j]);
    for (size_t i = 0; i < before->count; i++) {
        struct series *own = &before->items[i], *other = find_lone(after, own);

        if (other && find_lone(before, own) == own)
            join(own, other);
    }
}

static char *name_links(const struct series *series)
{
    static const char *const names[] = {[OVER_RAIL] = "rails",
                                        [OVER_PRIMARY] = "the primary network",
                                        [OVER_SECONDARY] = "a secondary network",
                                        [OVER_OFF_RAILS] = "a network off the rails"};

    if (series->link_gbps > 0)
        return xasprintf("%gG rails", series->link_gbps);
    return xstrdup(names[series->over]);
}

static char *name_both(const struct series *before, const struct series *after)
{
    char *first, *second, *both;

    if (!before || !after)
        return name_links(before ? before : after);
    if (compare_series(before, after) == 0 || before->over == OVER_OFF_RAILS)
        return name_links(after);
    first = name_links(before);
    if (after->over == OVER_OFF_RAILS)
        return first;
    second = name_links(after);
    both = xasprintf("%s, then %s", first, second);
    free(first);
    free(second);
    return both;
}

static bool are_alike(const struct series *before, const struct series *after)
{
    if (before->over == OVER_OFF_RAILS || after->over == OVER_OFF_RAILS)
        return true;
    return before->over == after->over && after->link_gbps >= before->link_gbps;
}

/* Latency is noisier than bandwidth, so the ratio is allowed twice. */
double fleet_figures_limit_us(double earlier_us, double ratio)
{
    return ratio > 0 ? earlier_us / (ratio * ratio) + LATENCY_SLACK_US : INFINITY;
}

static double median_of(const struct series *series)
{
    return series ? statistics_median(series->values, series->count) : NAN;
}

static void add_row(const struct series *before, const struct series *after, double ratio,
                    struct fleet_difference *out)
{
    enum test test = before ? before->test : after->test;
    bool latency = summary_is_latency(test);
    double then = median_of(before), now = median_of(after);

    *APPEND(out->figures, out->figure_count) = (struct fleet_figure){
        .check = xstrdup(check_names[test_check(test)]),
        .test = xstrdup(test_name(test)),
        .over = name_both(before, after),
        .unit = xstrdup(latency ? "us" : "Gb/s"),
        .before = then,
        .after = now,
        .percent = round((now / then - 1) * 100) + 0.0, /* The sum turns -0 into 0. */
        .fallen = latency ? now > fleet_figures_limit_us(then, ratio) : now < then * ratio,
        .measured = test,
        .alike = before && after && are_alike(before, after),
        .congested = after && after->congested && !after->count,
    };
}

void fleet_figures_compare(const struct fleet_summary *before, const struct fleet_summary *after,
                           double ratio, struct fleet_difference *out)
{
    struct all_series then = collect(before), now = collect(after);

    match(&then, &now);
    for (size_t i = 0; i < then.count; i++)
        add_row(&then.items[i], then.items[i].counterpart, ratio, out);
    for (size_t i = 0; i < now.count; i++)
        if (!now.items[i].counterpart)
            add_row(NULL, &now.items[i], ratio, out);
    free_series(&then);
    free_series(&now);
}
