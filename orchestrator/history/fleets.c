#include "history/fleets.h"

#include <math.h>
#include <stdlib.h>

#include "common/hostlist.h"
#include "common/statistics.h"
#include "history/fleet_facts.h"

enum {
    NAMES_WIDTH = 60,
};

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
double fleets_limit_us(double earlier_us, double ratio)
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
        .fallen = latency ? now > fleets_limit_us(then, ratio) : now < then * ratio,
        .measured = test,
        .alike = before && after && are_alike(before, after),
        .congested = after && after->congested && !after->count,
    };
}

static void compare_figures(const struct fleet_summary *before, const struct fleet_summary *after,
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

static bool has_all_machines(const struct fleet_summary *fleet, const struct fleet_summary *of)
{
    struct identities machines = summary_identities(fleet);
    bool all = true;

    for (size_t i = 0; all && i < of->node_count; i++)
        all = !of->nodes[i].counted || identities_have_node(&machines, &of->nodes[i]);
    free(machines.items);
    return all;
}

static int count_nodes(const struct fleet_summary *summary)
{
    int count = 0;

    for (size_t i = 0; i < summary->node_count; i++)
        count += summary->nodes[i].counted;
    return count;
}

static void keep_common(struct fleet_summary *before, const struct fleet_summary *after)
{
    struct identities machines;

    if (!count_nodes(after) || !has_all_machines(before, after))
        return;
    machines = summary_identities(after);
    for (size_t i = 0; i < before->node_count; i++)
        before->nodes[i].counted &= identities_have_node(&machines, &before->nodes[i]);
    free(machines.items);
}

static char *fold_names(const struct fleet_summary *summary)
{
    struct strings names = {0};
    char *folded;

    for (size_t i = 0; i < summary->node_count; i++) {
        const struct summary_node *node = &summary->nodes[i];

        if (node->counted && (node->name || node->id))
            strings_add(&names, node->name ? node->name : node->id);
    }
    folded = names.count ? hostlist_fold(&names, NAMES_WIDTH) : NULL;
    strings_free(&names);
    return folded;
}

static void add_machines(const struct fleet_summary *before, const struct fleet_summary *after,
                         struct fleet_difference *out)
{
    char *then = fold_names(before), *now = fold_names(after);

    if (text_equal(then, now)) {
        free(now);
        now = xstrdup("others of the same names");
    }
    *APPEND(out->changes, out->change_count) =
        (struct fleet_change){HEADING_HARDWARE, xstrdup("machines"), then, now};
}

/* NULL for one that was not set. As JSON, 2 and 2.0 are one number. */
static char *option_text(const json_t *value)
{
    if (!value || json_is_string(value))
        return xstrdup(json_string_value(value));
    if (json_is_number(value))
        return xasprintf("%.12g", json_number_value(value));
    return json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT);
}

static void add_options(const struct fleet_summary *before, const struct fleet_summary *after,
                        const struct strings *names, struct fleet_difference *out)
{
    for (size_t i = 0; before->options && after->options && i < names->count; i++) {
        char *then = option_text(json_object_get(before->options, names->items[i]));
        char *now = option_text(json_object_get(after->options, names->items[i]));

        if (!text_equal(then, now))
            *APPEND(out->changes, out->change_count) = (struct fleet_change){
                HEADING_OPTIONS, xstrdup(names->items[i]), xstrdup(then), xstrdup(now)};
        free(then);
        free(now);
    }
}

/* Keeps the order within each heading. */
static void group_by_heading(struct fleet_difference *d)
{
    struct fleet_change *grouped = NULL;
    size_t count = 0;

    for (enum heading heading = 0; heading < HEADING_COUNT; heading++)
        for (size_t i = 0; i < d->change_count; i++)
            if (d->changes[i].heading == heading)
                *APPEND(grouped, count) = d->changes[i];
    free(d->changes);
    d->changes = grouped;
}

static void add_unknown(const struct fleet_summary *summary, const char *which,
                        struct fleet_difference *out)
{
    bool interfaces = false;

    for (size_t i = 0; i < summary->node_count; i++)
        interfaces |= summary->nodes[i].netdev_count > 0;
    if (summary_is_of_earlier_release(summary))
        strings_addf(
            &out->unknown, "of its image, the %s campaign has only the kernel and OFED%s", which,
            interfaces ? "" : ", and it has no options, interfaces, memlock, GPUs or PCIe links");
}

void fleets_compare(const struct fleet_summary *before, const struct fleet_summary *after,
                    double ratio, const struct strings *options, struct fleet_difference *out)
{
    *out = (struct fleet_difference){
        {before->campaign, xstrdup(before->file), count_nodes(before)},
        {after->campaign, xstrdup(after->file), count_nodes(after)},
        has_all_machines(before, after),
    };
    compare_figures(before, after, ratio, out);
    if (!out->same_machines)
        add_machines(before, after, out);
    fleet_facts_compare(before, after, out);
    add_options(before, after, options, out);
    group_by_heading(out);
    add_unknown(before, "earlier", out);
    add_unknown(after, "later", out);
}

const char *fleets_next_campaign(const struct fleet_difference *d)
{
    bool changed[HEADING_COUNT] = {[HEADING_IMAGE] = d->unknown.count > 0};

    for (size_t i = 0; i < d->change_count; i++)
        changed[d->changes[i].heading] = true;
    if (changed[HEADING_OPTIONS])
        return "run the later campaign again with the earlier one's options. If the figure comes "
               "back, it was the options";
    if (changed[HEADING_IMAGE] && d->same_machines)
        return "run the earlier image on these machines again. If the figure comes back, it was "
               "the image; if not, the hardware or the network";
    if (changed[HEADING_IMAGE])
        return "run the earlier image on the later machines. If the figure comes back, it was the "
               "image; if not, the hardware or the network";
    if (!d->same_machines)
        return "run this image on machines like the earlier ones, in the later ones' network. If "
               "the figure comes back, it was the later machines; if not, suspect the network";
    if (changed[HEADING_HARDWARE])
        return "put back what changed in the hardware of one pair, and run that pair. If the "
               "figure comes back, it was that change; if not, suspect the network";
    if (changed[HEADING_NETWORK])
        return "put back what changed in the network of one pair, and run that pair. If the "
               "figure comes back, it was that change";
    return "run the same campaign at another time. If the figure comes back, it was a passing "
           "load; if not, something that railcheck does not store, such as a switch's settings";
}

void fleets_add_to_difference(struct fleet_summary *before, const struct fleet_summary *after,
                              const struct strings *options, struct difference *out)
{
    bool fallen = out->figure_count && out->figures[0].percent < 0;

    keep_common(before, after);
    fleets_compare(before, after, 1 - LEAST_CHANGE, options, &out->fleets);
    for (size_t i = 0; i < out->fleets.figure_count; i++)
        fallen |= out->fleets.figures[i].fallen;
    if (fallen)
        out->fleets.next = xstrdup(fleets_next_campaign(&out->fleets));
}
