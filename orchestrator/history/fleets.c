#include "history/fleets.h"

#include <stdlib.h>

#include "common/hostlist.h"
#include "history/changes.h"
#include "history/fleet_facts.h"
#include "history/fleet_figures.h"
#include "model/record.h"

enum {
    NAMES_WIDTH = 60
};

/* Names are given again to new instances, so a machine is known by its cards where it can be. */
static struct strings list_marks(const struct summary_node *node)
{
    struct strings marks = {0};

    for (size_t i = 0; i < node->row.hca_count; i++)
        if (guid_is_known(node->row.hcas[i].guid))
            strings_add(&marks, node->row.hcas[i].guid);
    if (!marks.count && node->row.id)
        strings_add(&marks, node->row.id);
    return marks;
}

static struct string_map index_machines(const struct fleet_summary *summary)
{
    struct string_map index = {0};

    for (size_t n = 0; n < summary->node_count; n++) {
        struct strings marks = list_marks(&summary->nodes[n]);

        for (size_t i = 0; summary->nodes[n].counted && i < marks.count; i++)
            string_map_set(&index, marks.items[i], true);
        strings_free(&marks);
    }
    return index;
}

static bool is_among(const struct summary_node *node, const struct string_map *machines)
{
    struct strings marks = list_marks(node);
    bool found = false;

    for (size_t i = 0; !found && i < marks.count; i++)
        found = string_map_get(machines, marks.items[i], false);
    strings_free(&marks);
    return found;
}

static bool has_all_machines(const struct fleet_summary *fleet, const struct fleet_summary *of)
{
    struct string_map machines = index_machines(fleet);
    bool all = true;

    for (size_t i = 0; all && i < of->node_count; i++)
        all = !of->nodes[i].counted || is_among(&of->nodes[i], &machines);
    string_map_free(&machines);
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
    struct string_map machines;

    if (!count_nodes(after) || !has_all_machines(before, after))
        return;
    machines = index_machines(after);
    for (size_t i = 0; i < before->node_count; i++)
        before->nodes[i].counted &= is_among(&before->nodes[i], &machines);
    string_map_free(&machines);
}

static char *fold_names(const struct fleet_summary *summary)
{
    struct strings names = {0};
    char *folded;

    for (size_t i = 0; i < summary->node_count; i++) {
        const struct node_row *row = &summary->nodes[i].row;

        if (summary->nodes[i].counted && (row->name || row->id))
            strings_add(&names, row->name ? row->name : row->id);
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
        interfaces |= summary->nodes[i].details.netdev_count > 0;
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
    fleet_figures_compare(before, after, ratio, out);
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
