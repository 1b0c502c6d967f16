#include <stdlib.h>
#include <string.h>

#include "model/hostlist.h"
#include "report/text.h"

enum {
    MARGIN = 7,
    NAMES_WIDTH = 40,
    SUBJECT_WIDTH = 64, /* so that the cause starts on the first line */
    PARAGRAPH_LINES = 3,
    EVIDENCE_ITEMS = 4,
};

/* Findings that differ only in their node and evidence. */
struct group {
    const struct finding_row *first;
    struct strings nodes;
    size_t count;
};

static int compare_text(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "");
}

static int compare_content(const struct finding_row *a, const struct finding_row *b)
{
    int order = (int)b->severity - (int)a->severity;

    if (!order)
        order = (int)a->kind - (int)b->kind;
    if (!order)
        order = compare_text(a->hca, b->hca);
    if (!order)
        order = compare_text(a->peer, b->peer);
    return order ? order : compare_text(a->message, b->message);
}

static int compare_groups(const void *x, const void *y)
{
    const struct finding_row *a = ((const struct group *)x)->first;
    const struct finding_row *b = ((const struct group *)y)->first;
    int order = compare_content(a, b);

    return order ? order : (a > b) - (a < b);
}

/* Faults first; among them what is wrong with the fabric, which explains the most. */
static int compare_urgency(const void *x, const void *y)
{
    const struct finding_row *a = ((const struct group *)x)->first;
    const struct finding_row *b = ((const struct group *)y)->first;
    int order = (int)b->severity - (int)a->severity;

    if (!order)
        order = (b->kind == FINDING_FABRIC) - (a->kind == FINDING_FABRIC);
    return order ? order : (a > b) - (a < b);
}

static struct group *group_findings(const struct campaign_rows *rows, bool fold, size_t *count)
{
    struct group *groups = xcalloc(rows->finding_count, sizeof *groups);

    for (size_t i = 0; i < rows->finding_count; i++)
        groups[i].first = &rows->findings[i];
    array_sort(groups, rows->finding_count, sizeof *groups, compare_groups);
    *count = 0;
    for (size_t i = 0; i < rows->finding_count; i++) {
        const struct finding_row *finding = groups[i].first;

        if (!fold || *count == 0 || compare_content(groups[*count - 1].first, finding) != 0)
            groups[(*count)++].first = finding;
        groups[*count - 1].count++;
        if (finding->node)
            strings_add(&groups[*count - 1].nodes, finding->node);
    }
    array_sort(groups, *count, sizeof *groups, compare_urgency);
    return groups;
}

static void add_headline(struct page *page, struct group *group, size_t most_lines)
{
    const struct finding_row *finding = group->first;
    bool fault = finding->severity == SEVERITY_FAULT;
    char *nodes = hostlist_fold(&group->nodes, NAMES_WIDTH), *shown;
    struct buffer subject = {0};

    buffer_printf(&subject, "%s", *nodes ? nodes : "fabric");
    if (finding->peer)
        buffer_printf(&subject, " and %s", finding->peer);
    if (finding->hca)
        buffer_printf(&subject, " %s", finding->hca);
    shown = page_shorten(subject.data, most_lines ? SUBJECT_WIDTH : SIZE_MAX);
    page_add(page,
             (struct margin){fault ? "FAULT" : "WARN", MARGIN, fault ? TINT_RED : TINT_YELLOW,
                             most_lines},
             "%s  %s", shown, finding->message);
    free(shown);
    buffer_free(&subject);
    free(nodes);
}

static void add_group(struct page *page, struct group *group, bool whole)
{
    const struct finding_row *finding = group->first;
    struct margin margin = {.width = MARGIN, .most_lines = whole ? 0 : PARAGRAPH_LINES};
    bool sample = group->count > 1 && finding->node;

    add_headline(page, group, margin.most_lines);
    for (size_t i = 0; i < finding->evidence.count && (whole || i < EVIDENCE_ITEMS); i++)
        page_add(page, margin, "%s%s%s", sample ? finding->node : "", sample ? ": " : "",
                 finding->evidence.items[i]);
    page_add(page, margin, "next: %s", finding->advice);
}

/* Adds the group in full if that takes no more than `room` lines, and else only its headline. */
static void add_within(struct page *page, struct group *group, size_t room)
{
    struct page trial = {.colour = page->colour};

    add_group(&trial, group, false);
    if (trial.lines.count <= room)
        strings_add_all(&page->lines, &trial.lines);
    else
        add_headline(page, group, 1);
    strings_free(&trial.lines);
}

void text_add_findings(struct page *page, const struct campaign_rows *rows, size_t most_lines)
{
    size_t count, shown = 0, end = page->lines.count + most_lines;
    struct group *groups = group_findings(rows, most_lines != 0, &count);

    for (size_t i = 0; i < count; i++) {
        size_t room = end - page->lines.count, others = count - i - 1;
        /* Headlines for the others come before details, up to half of the room. */
        size_t kept = others < most_lines / 2 - 1 ? others : most_lines / 2 - 1;

        if (!most_lines) {
            add_group(page, &groups[i], true);
        } else if (room > 1 || !others) {
            add_within(page, &groups[i], room > kept ? room - kept : 0);
        } else {
            page_add(page, (struct margin){.width = MARGIN},
                     "and %zu more: railcheck report %d --verbose", rows->finding_count - shown,
                     rows->campaign.id);
            break;
        }
        shown += groups[i].count;
    }
    for (size_t i = 0; i < count; i++)
        strings_free(&groups[i].nodes);
    free(groups);
}
