#include "report/ceilings.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/page.h"

struct member {
    const struct node_row *node;
    const struct hca_row *hca;
    char *limit; /* without its address */
};

/* "0000:0c:00" or "0000:0c:00.1" at the start of `text`: its length, or 0. */
static size_t address_length(const char *text)
{
    size_t length = strspn(text, "0123456789abcdef:."), colons = 0;

    for (size_t i = 0; i < length; i++)
        colons += text[i] == ':';
    return colons == 2 ? length : 0;
}

char *ceilings_without_address(const char *limit)
{
    char *words = xstrdup(limit), *to = words;

    if (!words)
        return NULL;
    for (const char *at = limit; *at;) {
        size_t length = *at == ' ' ? address_length(at + 1) : 0;

        if (length)
            at += 1 + length;
        else
            *to++ = *at++;
    }
    *to = '\0';
    return words;
}

/* What is not known comes last. */
static int compare_gbps(double a, double b)
{
    return isnan(a) || isnan(b) ? !!isnan(a) - !!isnan(b) : (a < b) - (a > b);
}

static int compare_members(const void *x, const void *y)
{
    const struct member *a = x, *b = y;
    int order = compare_gbps(a->hca->ceiling_gbps, b->hca->ceiling_gbps);

    if (!order)
        order = compare_gbps(a->hca->floor_gbps, b->hca->floor_gbps);
    return order ? order : rows_compare_text(a->limit, b->limit);
}

static int compare_groups(const void *x, const void *y)
{
    const struct ceiling_group *a = x, *b = y;
    int order = (a->count < b->count) - (a->count > b->count);

    if (!order)
        order = compare_gbps(a->ceiling_gbps.most, b->ceiling_gbps.most);
    if (!order)
        order = compare_gbps(a->floor_gbps.most, b->floor_gbps.most);
    return order ? order : rows_compare_text(a->limit, b->limit);
}

static struct range range_of(double value)
{
    return (struct range){value, value};
}

static void widen(struct range *range, struct range by)
{
    *range = (struct range){fmin(range->least, by.least), fmax(range->most, by.most)};
}

static struct ceiling_group group_of(const struct member *members, size_t count)
{
    const struct hca_row *first = members[0].hca;
    struct ceiling_group group = {.count = count,
                                  .ceiling_gbps = range_of(first->ceiling_gbps),
                                  .floor_gbps = range_of(first->floor_gbps),
                                  .reached_gbps = range_of(NAN),
                                  .share = range_of(NAN)};
    bool same_words = true;

    for (const struct member *m = members; m < END_OF(members, count); m++) {
        strings_add(&group.nodes, m->node->id);
        strings_add(&group.hcas, m->hca->label);
        widen(&group.reached_gbps, range_of(m->hca->reached_gbps));
        widen(&group.share, range_of(m->hca->share));
        same_words &= text_equal(m->hca->ceiling, first->ceiling);
    }
    group.limit = xstrdup(same_words ? first->ceiling : members[0].limit);
    return group;
}

static void group_free(struct ceiling_group *group)
{
    strings_free(&group->nodes);
    strings_free(&group->hcas);
    free(group->limit);
}

/* Leaves `most` groups, of which the last takes in all that came after it. */
static void merge_rest(struct ceiling_groups *groups, size_t most)
{
    struct ceiling_group *rest = &groups->items[most - 1];

    free(rest->limit);
    rest->limit = xstrdup(counted(groups->count - most + 1, "other limit").text);
    for (struct ceiling_group *g = rest + 1; g < groups->items + groups->count; g++) {
        rest->count += g->count;
        strings_add_all(&rest->nodes, &g->nodes);
        strings_add_all(&rest->hcas, &g->hcas);
        widen(&rest->ceiling_gbps, g->ceiling_gbps);
        widen(&rest->floor_gbps, g->floor_gbps);
        widen(&rest->reached_gbps, g->reached_gbps);
        widen(&rest->share, g->share);
        group_free(g);
    }
    groups->count = most;
}

struct ceiling_groups ceilings_create(const struct campaign_rows *rows, size_t most)
{
    struct ceiling_groups groups = {0};
    struct member *members = NULL;
    size_t count = 0;

    for (const struct node_row *n = rows->nodes; n < END_OF(rows->nodes, rows->node_count); n++)
        for (size_t i = 0; !n->partner && i < n->hca_count; i++)
            if (n->hcas[i].chosen)
                *APPEND(members, count) =
                    (struct member){n, &n->hcas[i], ceilings_without_address(n->hcas[i].ceiling)};
    array_sort(members, count, sizeof *members, compare_members);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && compare_members(&members[first], &members[end]) == 0)
            end++;
        *APPEND(groups.items, groups.count) = group_of(members + first, end - first);
    }
    array_sort(groups.items, groups.count, sizeof *groups.items, compare_groups);
    if (groups.count > most)
        merge_rest(&groups, most);
    for (size_t i = 0; i < count; i++)
        free(members[i].limit);
    free(members);
    return groups;
}

void ceilings_free(struct ceiling_groups *groups)
{
    for (size_t i = 0; i < groups->count; i++)
        group_free(&groups->items[i]);
    free(groups->items);
}

static struct figure span(struct range range, const char *unit)
{
    struct figure least = figure(range.least), most = figure(range.most), out = {""};

    if (isnan(range.least))
        return out;
    if (text_equal(least.text, most.text))
        snprintf(out.text, sizeof out.text, "%.20s%s", least.text, unit);
    else
        snprintf(out.text, sizeof out.text, "%.20s-%.20s%s", least.text, most.text, unit);
    return out;
}

struct figure ceilings_gbps(struct range gbps)
{
    return span(gbps, "");
}

/* Rounded down, so that a share under a limit of 60% never reads as 60%. */
static double percent(double share)
{
    double steps = share < 0.1 ? 1000 : 100;

    return floor(share * steps + 1e-9) * 100 / steps;
}

struct figure ceilings_percent(struct range share)
{
    return span((struct range){percent(share.least), percent(share.most)}, "%");
}

static char *describe_group(const struct ceiling_group *group, bool only, size_t width)
{
    bool known = !isnan(group->ceiling_gbps.least);
    char *limit = group->limit ? page_shorten(group->limit, width) : NULL;
    struct buffer line = {0};

    buffer_printf(&line, "%s%s", ceilings_gbps(group->ceiling_gbps).text,
                  known ? " Gb/s" : "unknown");
    if (limit)
        buffer_printf(&line, " (%s)", limit);
    if (!only)
        buffer_printf(&line, " on %s", counted(group->count, "HCA").text);
    if (!isnan(group->floor_gbps.least))
        buffer_printf(&line, ", floor %s%s", ceilings_gbps(group->floor_gbps).text,
                      known ? "" : " Gb/s");
    else if (known)
        buffer_printf(&line, ", no floor");
    if (!isnan(group->share.least))
        buffer_printf(&line, "; reached %s", ceilings_percent(group->share).text);
    else if (!isnan(group->reached_gbps.least))
        buffer_printf(&line, "; reached %s Gb/s", ceilings_gbps(group->reached_gbps).text);
    else
        buffer_printf(&line, "; no bandwidth was measured");
    free(limit);
    return buffer_take(&line);
}

void ceilings_describe(const struct campaign_rows *rows, size_t most, size_t width,
                       struct strings *out)
{
    struct ceiling_groups groups = ceilings_create(rows, most);

    for (size_t i = 0; i < groups.count; i++)
        *APPEND(out->items, out->count) =
            describe_group(&groups.items[i], groups.count == 1, width);
    ceilings_free(&groups);
}
