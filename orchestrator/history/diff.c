#include "history/diff.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "db/retest.h"
#include "history/bandwidths.h"
#include "history/changes.h"

struct figure_place {
    const char *node;
    const char *hca;
    const char *address;
    enum check check;
    const char *test;
    bool sent;
};

static void add_figure(struct difference *out, struct figure_place at, double before_gbps,
                       double after_gbps)
{
    struct pool *texts = &out->changes.texts;

    *APPEND(out->figures, out->figure_count) =
        (struct figure_change){pool_text(texts, at.node),
                               pool_text(texts, at.hca),
                               pool_text(texts, at.address),
                               pool_text(texts, check_names[at.check]),
                               pool_text(texts, at.test),
                               pool_text(texts, at.sent ? "sent" : "received"),
                               before_gbps,
                               after_gbps,
                               round((after_gbps / before_gbps - 1) * 100)};
}

static int compare_falls(const void *x, const void *y)
{
    const struct figure_change *a = x, *b = y;

    if (a->percent != b->percent)
        return a->percent < b->percent ? -1 : 1;
    return text_compare_natural(a->node, b->node);
}

struct node_index {
    int campaign;
    struct campaign_nodes nodes;
    struct campaign_node **by_name;
    struct campaign_node **by_machine;
};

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

static struct campaign_node **make_index(const struct campaign_nodes *nodes, comparison *compare)
{
    struct campaign_node **sorted = xcalloc(nodes->count, sizeof(void *));

    for (size_t i = 0; i < nodes->count; i++)
        sorted[i] = &nodes->items[i];
    array_sort(sorted, nodes->count, sizeof(void *), compare);
    return sorted;
}

/* A campaign that has been pruned has no nodes. The caller frees `out` either way. */
static int index_read(struct db *db, int campaign, struct node_index *out, struct error *err)
{
    *out = (struct node_index){campaign};
    if (campaign_nodes_read(db, campaign, &out->nodes, err) < 0)
        return -1;
    out->by_name = make_index(&out->nodes, compare_names);
    out->by_machine = make_index(&out->nodes, compare_machines);
    return 0;
}

static void index_free(struct node_index *index)
{
    schema_free(&campaign_nodes_schema, &index->nodes);
    free(index->by_name);
    free(index->by_machine);
    *index = (struct node_index){0};
}

static struct campaign_node *look_up(const struct node_index *index, struct campaign_node **sorted,
                                     const struct campaign_node *key, comparison *compare)
{
    struct campaign_node **found =
        bsearch(&key, sorted, index->nodes.count, sizeof(void *), compare);

    return found ? *found : NULL;
}

static struct campaign_node *find_named(const struct node_index *index, const char *name)
{
    struct campaign_node key = {.name = xstrdup(name)};
    struct campaign_node *found = name ? look_up(index, index->by_name, &key, compare_names) : NULL;

    free(key.name);
    return found;
}

/* The same machine, or else the node of the same name, unless that is another of `own`'s. */
static struct campaign_node *find_counterpart(const struct node_index *index,
                                              const struct node_index *own,
                                              const struct campaign_node *node)
{
    struct campaign_node *named = find_named(index, node->name), *same;

    if (named && named->machine == node->machine)
        return named;
    same = look_up(index, index->by_machine, node, compare_machines);
    if (same)
        return same;
    return named && !look_up(own, own->by_machine, named, compare_machines) ? named : NULL;
}

static void reopen(struct open_findings *findings)
{
    for (size_t i = 0; i < findings->count; i++)
        for (size_t p = 0; p < findings->items[i].part_count; p++)
            findings->items[i].parts[p].state = PART_OPEN;
}

/* Findings are tracked in the order of their serials. */
static const struct open_finding *find_serial(const struct open_findings *findings, int64_t serial)
{
    size_t low = 0, high = findings->count;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (findings->items[middle].serial == serial)
            return &findings->items[middle];
        if (findings->items[middle].serial < serial)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

static int add_new(struct db *db, const struct retest *retest, struct followups *to,
                   struct error *err)
{
    struct followups own;
    int status = followups_of_findings(db, retest->campaign, &own, err);

    for (size_t i = 0; status == 0 && i < own.count; i++) {
        const struct open_finding *later = find_serial(&retest->later, own.items[i].serial);

        if (later && retest->known[later - retest->later.items])
            continue;
        own.items[i].outcome = FOLLOWUP_NEW;
        *APPEND(to->items, to->count) = own.items[i];
        own.items[i] = (struct followup){0};
    }
    schema_free(&followups_schema, &own);
    return status;
}

/* Sets the outcome of each finding of one earlier campaign, and appends those that are new. */
static int judge_followups(struct db *db, int campaign, struct followups *followups,
                           struct error *err)
{
    struct retest retest = {campaign};
    int status = followups->count ? open_findings_add_made_by(db, followups->items->origin,
                                                              campaign, &retest.earlier, err)
                                  : 0;

    reopen(&retest.earlier);
    if (status == 0)
        status = retest_judge(db, &retest, err);
    for (size_t i = 0; status == 0 && i < followups->count; i++) {
        const struct open_finding *finding =
            find_serial(&retest.earlier, followups->items[i].serial);

        followups->items[i].outcome =
            finding && finding->part_count ? retest_outcome(finding) : FOLLOWUP_NOT_RETESTED;
    }
    if (status == 0)
        status = add_new(db, &retest, followups, err);
    retest_free(&retest);
    return status;
}

static double change_of(const struct bandwidth *then, const struct bandwidth *now)
{
    return now ? now->gbps / then->gbps - 1 : 0;
}

/* Unlike drift, a diff holds a new card against the one that it replaced. */
static const struct bandwidth *find_later(const struct bandwidths *later,
                                          const struct bandwidth *then)
{
    const struct bandwidth *same = bandwidths_find(later, then);

    for (size_t i = 0; !same && then->label && i < later->count; i++) {
        const struct bandwidth *now = &later->items[i];

        if (text_equal(now->label, then->label) && now->check == then->check &&
            now->sent == then->sent && text_equal(now->test, then->test))
            return now;
    }
    return same;
}

static bool any_differs(const struct bandwidths *earlier, const struct bandwidths *later)
{
    for (size_t i = 0; i < earlier->count; i++)
        if (fabs(change_of(&earlier->items[i], find_later(later, &earlier->items[i]))) >
            LEAST_CHANGE)
            return true;
    return false;
}

static void add_figures(const char *node, const struct bandwidths *earlier,
                        const struct bandwidths *later, struct difference *out)
{
    for (size_t i = 0; i < earlier->count; i++) {
        const struct bandwidth *then = &earlier->items[i], *now = find_later(later, then);
        double change = change_of(then, now), noise = then->usual.count > 2 ? then->usual.noise : 0;

        if (now && fabs(change) > fmax(LEAST_CHANGE, noise))
            add_figure(out,
                       (struct figure_place){node, now->label, now->address, now->check, now->test,
                                             now->sent},
                       then->gbps, now->gbps);
    }
}

static int compare_figures(struct db *db, struct campaign_node *then, struct campaign_node *now,
                           struct difference *out, struct error *err)
{
    struct bandwidths earlier = {0}, later = {0};
    int status = 0;

    if (bandwidths_read(db, then, BANDWIDTHS_MEASURED, &earlier, err) < 0 ||
        bandwidths_read(db, now, BANDWIDTHS_MEASURED, &later, err) < 0 ||
        (any_differs(&earlier, &later) &&
         bandwidths_read_usual(db, then, then->campaign + 1, &earlier, err) < 0))
        status = -1;
    else
        add_figures(now->name, &earlier, &later, out);
    bandwidths_free(&earlier);
    bandwidths_free(&later);
    return status;
}

static int compare_nodes(struct db *db, struct campaign_node *then, struct campaign_node *now,
                         struct difference *out, struct error *err)
{
    changes_add(&out->changes, now->name, "name", then->name, now->name);
    if (then->reached && now->reached)
        changes_add(&out->changes, now->name, "address", then->address, now->address);
    changes_add(&out->changes, now->name, "status", node_status_names[then->status],
                node_status_names[now->status]);
    if (changes_between(db, then, now, &out->changes, err) < 0)
        return -1;
    return compare_figures(db, then, now, out, err);
}

/* A spare is in a rerun's roster, and so has neither come nor gone. */
static void add_unmatched(const struct node_index *own, const struct node_index *other, bool gone,
                          struct changes *out)
{
    for (size_t i = 0; i < own->nodes.count; i++) {
        const struct campaign_node *node = &own->nodes.items[i];
        const char *status = node_status_names[node->status];

        if (!node->spare && !find_counterpart(other, own, node))
            changes_add(out, node->name, "status", gone ? status : NULL, gone ? NULL : status);
    }
}

/* In the user's own words, unless it is a default that has changed. */
static void compare_loads(const struct node_index *then, const struct node_index *now,
                          struct difference *out)
{
    const struct campaign_node *a = then->nodes.items, *b = now->nodes.items;

    if (!then->nodes.count || !now->nodes.count || text_equal(a->load, b->load))
        return;
    if (text_equal(a->typed_load, b->typed_load))
        changes_add(&out->changes, NULL, "options", a->load, b->load);
    else
        changes_add(&out->changes, NULL, "options", *a->typed_load ? a->typed_load : NULL,
                    *b->typed_load ? b->typed_load : NULL);
}

static int compare_campaigns(struct db *db, const struct node_index *then,
                             const struct node_index *now, struct difference *out,
                             struct error *err)
{
    compare_loads(then, now, out);
    for (size_t i = 0; i < now->nodes.count; i++) {
        struct campaign_node *later = &now->nodes.items[i],
                             *earlier = find_counterpart(then, now, later);

        if (!earlier || earlier->spare || later->spare)
            continue;
        out->no_common_node = false;
        if (compare_nodes(db, earlier, later, out, err) < 0)
            return -1;
    }
    add_unmatched(then, now, true, &out->changes);
    add_unmatched(now, then, false, &out->changes);
    array_sort(out->figures, out->figure_count, sizeof *out->figures, compare_falls);
    if (followups_of_findings(db, then->campaign, &out->findings, err) < 0)
        return -1;
    return judge_followups(db, now->campaign, &out->findings, err);
}

int diff_campaigns(struct db *db, int before, int after, struct difference *out, struct error *err)
{
    struct node_index then = {0}, now = {0};
    int status = -1;

    *out = (struct difference){before, after, .no_common_node = true};
    if (index_read(db, before, &then, err) == 0 && index_read(db, after, &now, err) == 0)
        status = compare_campaigns(db, &then, &now, out, err);
    index_free(&then);
    index_free(&now);
    return status;
}

static int place_of(const char *const *names, const char *name)
{
    return name && names_find(names, name) > 0 ? names_find(names, name) : 0;
}

static void add_port(const struct summary_node *node, const struct hca_row *row, bool with_devices,
                     struct node_facts *facts)
{
    const struct device_details *device = with_devices ? summary_device(node, row) : NULL;
    struct hca_facts *card = facts->hca_count ? &facts->hcas[facts->hca_count - 1] : NULL;

    if (!card || !text_equal(card->name, row->name)) {
        card = APPEND(facts->hcas, facts->hca_count);
        *card = (struct hca_facts){.name = row->name,
                                   .node_guid = summary_guid(node, row),
                                   .firmware = row->firmware,
                                   .pci = row->pci};
    }
    if (device) {
        card->board = device->board;
        card->driver = device->driver;
        card->pcie_gts = device->pcie_gts;
        card->pcie_width = device->pcie_width;
    }
    *APPEND(card->ports, card->port_count) = (struct port_facts){
        .port = row->port,
        .state = (enum port_state)place_of(port_state_names, row->state),
        .link_layer = (enum link_layer)place_of(link_layer_names, row->link_layer),
        .gbps = row->gbps};
}

/* As much of the node's facts as a report has. They own only their lists of cards and ports. */
static struct node_facts borrow_facts(const struct summary_node *node, bool with_devices)
{
    struct node_facts facts = {
        .kernel = node->kernel,
        .ofed = node->ofed,
        .product = node->product,
        .memlock_bytes = summary_memlock_bytes(node),
        .netdevs = node->netdevs,
        .netdev_count = node->netdev_count,
        .gpus = node->gpus,
        .gpu_count = node->gpu_count,
        .image = {node->image.os, node->image.command_line, node->image.rdma_core,
                  node->image.drivers, node->image.settings},
    };

    for (size_t i = 0; i < node->hca_count; i++)
        if (node->hcas[i].name)
            add_port(node, &node->hcas[i], with_devices, &facts);
    return facts;
}

static void free_borrowed(struct node_facts *facts)
{
    for (size_t i = 0; i < facts->hca_count; i++)
        free(facts->hcas[i].ports);
    free(facts->hcas);
}

static void compare_facts(const struct summary_node *then, const struct summary_node *now,
                          struct changes *out)
{
    bool with_devices = then->device_count && now->device_count;
    struct node_facts before = borrow_facts(then, with_devices);
    struct node_facts after = borrow_facts(now, with_devices);

    changes_add(out, now->id, "address", then->address, now->address);
    changes_of_image_id(out, now->id, then->image.id, now->image.id);
    changes_of_facts(out, now->id, &before, &after);
    free_borrowed(&before);
    free_borrowed(&after);
}

static bool is_same_link(const struct summary_figure *a, const struct summary_figure *b)
{
    if (a->rail || b->rail)
        return a->rail && b->rail && text_equal(a->rail->label, b->rail->label);
    return a->over == b->over || a->over == OVER_OFF_RAILS || b->over == OVER_OFF_RAILS;
}

static void compare_bandwidths(const struct summary_node *node, const struct summary_figure *then,
                               const struct summary_figure *now, struct difference *out)
{
    for (enum direction way = 0; way < DIRECTION_COUNT; way++) {
        const struct strings *addresses =
            now->rail || !now->netdev ? NULL : summary_addresses(node, now->netdev);

        if (fabs(now->best[way] / then->best[way] - 1) > LEAST_CHANGE)
            add_figure(out,
                       (struct figure_place){
                           node->id, now->rail ? now->rail->label : NULL,
                           addresses && addresses->count ? *addresses->items : NULL,
                           test_check(now->test), test_name(now->test), way == DIRECTION_SENT},
                       then->best[way], now->best[way]);
    }
}

static void compare_summary_nodes(const struct summary_node *then, const struct summary_node *now,
                                  struct difference *out)
{
    changes_add(&out->changes, now->id, "status", node_status_names[then->status],
                node_status_names[now->status]);
    if (summary_is_reached(then) && summary_is_reached(now))
        compare_facts(then, now, &out->changes);
    for (size_t i = 0; i < then->figure_count; i++)
        for (size_t j = 0; j < now->figure_count; j++)
            if (then->figures[i].test == now->figures[j].test &&
                !summary_is_latency(now->figures[j].test) &&
                is_same_link(&then->figures[i], &now->figures[j]))
                compare_bandwidths(now, &then->figures[i], &now->figures[j], out);
}

/* The same for findings of one kind on one node and HCA. The caller frees it. */
static char *key_of(const struct finding_row *f)
{
    return xasprintf("%d\n%s\n%s", f->kind, f->node ? f->node : "", f->hca ? f->hca : "");
}

/* For each finding of `own`, whether `other` has it too. The caller frees the result. */
static bool *find_common(const struct fleet_summary *own, const struct fleet_summary *other)
{
    bool *common = xcalloc(own->finding_count, sizeof *common);
    struct string_map keys = {0};

    for (size_t i = 0; i < other->finding_count; i++) {
        char *key = key_of(&other->findings[i]);

        string_map_set(&keys, key, true);
        free(key);
    }
    for (size_t i = 0; i < own->finding_count; i++) {
        char *key = key_of(&own->findings[i]);

        common[i] = string_map_get(&keys, key, false);
        free(key);
    }
    string_map_free(&keys);
    return common;
}

static void add_finding(const struct finding_row *f, enum followup_outcome outcome,
                        struct followups *out)
{
    *APPEND(out->items, out->count) = (struct followup){.outcome = outcome,
                                                        .severity = f->severity,
                                                        .kind = f->kind,
                                                        .node = xstrdup(f->node),
                                                        .hca = xstrdup(f->hca),
                                                        .peer = xstrdup(f->peer),
                                                        .message = xstrdup(f->message)};
}

static void compare_findings(const struct fleet_summary *before, const struct fleet_summary *after,
                             struct followups *out)
{
    bool *still = find_common(before, after), *known = find_common(after, before);

    for (size_t i = 0; i < before->finding_count; i++)
        add_finding(&before->findings[i], still[i] ? FOLLOWUP_STILL_BAD : FOLLOWUP_NOT_RETESTED,
                    out);
    for (size_t i = 0; i < after->finding_count; i++)
        if (!known[i])
            add_finding(&after->findings[i], FOLLOWUP_NEW, out);
    free(still);
    free(known);
}

void diff_summaries(const struct fleet_summary *before, const struct fleet_summary *after,
                    struct difference *out)
{
    *out = (struct difference){before->campaign, after->campaign, .no_common_node = true};
    for (size_t i = 0; i < before->node_count; i++) {
        const struct summary_node *then = &before->nodes[i];
        const struct summary_node *now = summary_find(after, then->id);

        out->no_common_node &= !now;
        if (now)
            compare_summary_nodes(then, now, out);
        else
            changes_add(&out->changes, then->id, "status", node_status_names[then->status], NULL);
    }
    for (size_t i = 0; i < after->node_count; i++)
        if (!summary_find(before, after->nodes[i].id))
            changes_add(&out->changes, after->nodes[i].id, "status", NULL,
                        node_status_names[after->nodes[i].status]);
    array_sort(out->figures, out->figure_count, sizeof *out->figures, compare_falls);
    compare_findings(before, after, &out->findings);
}
