#include <stdlib.h>
#include <string.h>

#include "history/meeting.h"

typedef int comparison(const void *, const void *);

static int compare_names(const void *x, const void *y)
{
    return strcmp((*(struct campaign_node *const *)x)->name,
                  (*(struct campaign_node *const *)y)->name);
}

static int compare_machines(const void *x, const void *y)
{
    int64_t a = (*(struct campaign_node *const *)x)->machine,
            b = (*(struct campaign_node *const *)y)->machine;

    return (a > b) - (a < b);
}

static struct campaign_node **make_index(const struct campaign_nodes *visits, comparison *compare)
{
    struct campaign_node **index = xcalloc(visits->count, sizeof(void *));

    for (size_t i = 0; i < visits->count; i++)
        index[i] = &visits->items[i];
    array_sort(index, visits->count, sizeof(void *), compare);
    return index;
}

int side_read(struct db *db, int campaign, struct side *out, struct error *err)
{
    *out = (struct side){campaign};
    if (campaign_nodes_read(db, campaign, &out->visits, err) < 0)
        return -1;
    out->by_name = make_index(&out->visits, compare_names);
    out->by_machine = make_index(&out->visits, compare_machines);
    return 0;
}

void side_free(struct side *side)
{
    schema_free(&campaign_nodes_schema, &side->visits);
    free(side->by_name);
    free(side->by_machine);
    *side = (struct side){0};
}

static struct campaign_node *look_up(const struct side *side, struct campaign_node **index,
                                     const struct campaign_node *key, comparison *compare)
{
    struct campaign_node **found =
        bsearch(&key, index, side->visits.count, sizeof(void *), compare);

    return found ? *found : NULL;
}

struct campaign_node *side_named(const struct side *side, const char *name)
{
    struct campaign_node key = {.name = xstrdup(name)};
    struct campaign_node *found = name ? look_up(side, side->by_name, &key, compare_names) : NULL;

    free(key.name);
    return found;
}

struct campaign_node *side_counterpart(const struct side *side, const struct side *own,
                                       const struct campaign_node *visit)
{
    struct campaign_node *named = side_named(side, visit->name), *same;

    if (named && named->machine == visit->machine)
        return named;
    same = look_up(side, side->by_machine, visit, compare_machines);
    if (same)
        return same;
    return named && !look_up(own, own->by_machine, named, compare_machines) ? named : NULL;
}
