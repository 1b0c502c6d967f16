#include "campaign/preflight/totals.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    FAR_ABOVE = 10, /* times the median and one */
    PORTS_LEAST = 3,
};

static int64_t read_link_downs(const struct fleet_port *hca)
{
    return hca->facts->link_downs;
}

static int64_t read_correctable(const struct fleet_port *hca)
{
    return hca->card->aer_correctable;
}

static int64_t read_uncorrectable(const struct fleet_port *hca)
{
    return hca->card->aer_uncorrectable;
}

static const struct total {
    int64_t (*read)(const struct fleet_port *hca);
    int64_t least;
    bool any; /* peers are no excuse */
    const char *message, *counted, *advice;
} totals[] = {
    {read_uncorrectable, 1, true, "has had uncorrectable PCIe errors", "uncorrectable PCIe errors",
     "look for AER in dmesg; reseat the card, or replace it or its riser"},
    {read_correctable, 100, false, "has had far more PCIe errors than its peers",
     "corrected PCIe errors", "reseat the card, and check its riser"},
    {read_link_downs, 10, false, "has lost its link far more often than its peers",
     "losses of the link", "clean or replace the cable and transceivers"},
};

struct count {
    int64_t value;
    size_t node;
    const struct fleet_port *hca;
};

static int compare_counts(const void *x, const void *y)
{
    const struct count *a = x, *b = y;

    if (a->value != b->value)
        return a->value > b->value ? 1 : -1;
    return a->node != b->node ? (a->node > b->node) - (a->node < b->node)
                              : (a->hca > b->hca) - (a->hca < b->hca);
}

static void report(struct preflight *p, const struct total *total, const struct count *count,
                   int64_t median)
{
    struct finding *finding = finding_make(p->arena, FINDING_ERRORS, SEVERITY_WARNING, count->node,
                                           count->hca->label, "%s", total->message);

    strings_addf(&finding->evidence,
                 "%s since the boot: %" PRId64 "; the median of similar HCAs is %" PRId64,
                 total->counted, count->value, median);
    finding_advise(finding, "%s", total->advice);
    preflight_file(p, finding);
}

static struct count *list_counts(const struct preflight *p, const struct total *total, size_t kind,
                                 size_t *length, int64_t *most)
{
    struct count *counts = NULL;

    for (size_t n = 0; n < p->fleet->node_count; n++) {
        const struct fleet_node *node = &p->fleet->nodes[n];

        for (size_t i = 0; node->present && node->kind == kind && i < node->port_count; i++) {
            struct count count = {total->read(&node->ports[i]), n, &node->ports[i]};

            if (count.value == UNKNOWN || p->nodes[n].ports[i].use == USE_UNUSED ||
                port_is_excluded(count.hca))
                continue;
            *APPEND(counts, *length) = count;
            *most = count.value > *most ? count.value : *most;
        }
    }
    return counts;
}

static void judge_total(struct preflight *p, const struct total *total, size_t kind)
{
    size_t length = 0;
    int64_t most = 0;
    struct count *counts = list_counts(p, total, kind, &length, &most);

    if (most >= total->least)
        array_sort(counts, length, sizeof *counts, compare_counts);
    for (size_t i = 0; most >= total->least && i < length; i++) {
        int64_t median = counts[(length - 1) / 2].value;

        if (counts[i].value >= total->least &&
            (total->any || (length >= PORTS_LEAST && counts[i].value / FAR_ABOVE > median)))
            report(p, total, &counts[i], median);
    }
    free(counts);
}

void totals_judge(struct preflight *p)
{
    for (size_t kind = 0; kind < p->fleet->kind_count; kind++)
        for (size_t i = 0; i < COUNT_OF(totals); i++)
            judge_total(p, &totals[i], kind);
}
