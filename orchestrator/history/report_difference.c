#include "history/report_difference.h"

#include <math.h>
#include <stdlib.h>

#include "history/changes.h"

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
        *card = (struct hca_facts){
            .name = row->name, .node_guid = row->guid, .firmware = row->firmware, .pci = row->pci};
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
    const struct node_details *d = &node->details;
    struct node_facts facts = {
        .kernel = node->row.kernel,
        .ofed = node->row.ofed,
        .product = node->row.product,
        .memlock_bytes = node_details_memlock_bytes(d),
        .netdevs = d->netdevs,
        .netdev_count = d->netdev_count,
        .gpus = d->gpus,
        .gpu_count = d->gpu_count,
        .image = {d->image.os, d->image.command_line, d->image.rdma_core, d->image.drivers,
                  d->image.settings},
    };

    for (size_t i = 0; i < node->row.hca_count; i++)
        if (node->row.hcas[i].name)
            add_port(node, &node->row.hcas[i], with_devices, &facts);
    return facts;
}

static void return_facts(struct node_facts *facts)
{
    for (size_t i = 0; i < facts->hca_count; i++)
        free(facts->hcas[i].ports);
    free(facts->hcas);
}

static void compare_facts(const struct summary_node *then, const struct summary_node *now,
                          struct changes *out)
{
    bool with_devices = then->details.device_count && now->details.device_count;
    struct node_facts before = borrow_facts(then, with_devices);
    struct node_facts after = borrow_facts(now, with_devices);

    changes_add(out, now->row.id, NULL, "address", then->row.address, now->row.address);
    changes_of_image_id(out, now->row.id, then->details.image.id, now->details.image.id);
    changes_of_facts(out, now->row.id, &before, &after);
    return_facts(&before);
    return_facts(&after);
}

static bool is_same_link(const struct summary_figure *a, const struct summary_figure *b)
{
    if (a->rail || b->rail)
        return a->rail && b->rail && text_equal(a->rail->label, b->rail->label);
    return a->over == b->over || a->over == OVER_OFF_RAILS || b->over == OVER_OFF_RAILS;
}

static void compare_bandwidths(const char *node, const struct summary_figure *then,
                               const struct summary_figure *now, struct difference *out)
{
    for (enum direction way = 0; way < DIRECTION_COUNT; way++) {
        double change = now->best[way] / then->best[way] - 1;
        bool addressed = !now->rail && now->netdev && now->netdev->addresses.count;

        if (fabs(change) > LEAST_CHANGE)
            *APPEND(out->figures, out->figure_count) =
                (struct figure_change){xstrdup(node),
                                       xstrdup(now->rail ? now->rail->label : NULL),
                                       xstrdup(addressed ? now->netdev->addresses.items[0] : NULL),
                                       xstrdup(check_names[test_check(now->test)]),
                                       xstrdup(test_name(now->test)),
                                       xstrdup(way == DIRECTION_SENT ? "sent" : "received"),
                                       then->best[way],
                                       now->best[way],
                                       round(change * 100)};
    }
}

static void compare_nodes(const struct summary_node *then, const struct summary_node *now,
                          struct difference *out)
{
    changes_add(&out->changes, now->row.id, NULL, "status", node_status_names[then->row.status],
                node_status_names[now->row.status]);
    if (summary_is_reached(then) && summary_is_reached(now))
        compare_facts(then, now, &out->changes);
    for (size_t i = 0; i < then->figure_count; i++)
        for (size_t j = 0; j < now->figure_count; j++)
            if (then->figures[i].test == now->figures[j].test &&
                !summary_is_latency(now->figures[j].test) &&
                is_same_link(&then->figures[i], &now->figures[j]))
                compare_bandwidths(now->row.id, &then->figures[i], &now->figures[j], out);
}

static bool has_finding(const struct fleet_summary *summary, const struct finding_row *like)
{
    for (size_t i = 0; i < summary->finding_count; i++)
        if (summary->findings[i].kind == like->kind &&
            text_equal(summary->findings[i].node, like->node) &&
            text_equal(summary->findings[i].hca, like->hca))
            return true;
    return false;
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
    for (size_t i = 0; i < before->finding_count; i++)
        add_finding(&before->findings[i],
                    has_finding(after, &before->findings[i]) ? FOLLOWUP_STILL_BAD
                                                             : FOLLOWUP_NOT_RETESTED,
                    out);
    for (size_t i = 0; i < after->finding_count; i++)
        if (!has_finding(before, &after->findings[i]))
            add_finding(&after->findings[i], FOLLOWUP_NEW, out);
}

void report_difference(const struct fleet_summary *before, const struct fleet_summary *after,
                       struct difference *out)
{
    *out = (struct difference){before->campaign, after->campaign, .strangers = true};
    for (size_t i = 0; i < before->node_count; i++) {
        const struct summary_node *then = &before->nodes[i];
        const struct summary_node *now = summary_find(after, then->row.id);

        out->strangers &= !now;
        if (now)
            compare_nodes(then, now, out);
        else
            changes_add(&out->changes, then->row.id, NULL, "status",
                        node_status_names[then->row.status], NULL);
    }
    for (size_t i = 0; i < after->node_count; i++)
        if (!summary_find(before, after->nodes[i].row.id))
            changes_add(&out->changes, after->nodes[i].row.id, NULL, "status", NULL,
                        node_status_names[after->nodes[i].row.status]);
    changes_sort_figures(out->figures, out->figure_count);
    compare_findings(before, after, &out->findings);
}
