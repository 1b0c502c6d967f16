#include <stdlib.h>

#include "model/hostlist.h"
#include "report/describe.h"
#include "report/findings.h"
#include "report/text.h"

enum {
    MARGIN = 7,
    NAMES_WIDTH = 40,
    SUBJECT_WIDTH = 64, /* so that the cause starts on the first line */
    PARAGRAPH_LINES = 3,
    EVIDENCE_ITEMS = 4,
};

static void add_headline(struct page *page, struct group *group, size_t most_lines)
{
    const struct finding_row *finding = group->members[0];
    bool fault = finding->severity == SEVERITY_FAULT;
    char *nodes = hostlist_fold(&group->nodes, NAMES_WIDTH);
    char *subject = describe_subject(finding->kind, nodes, finding->peer, finding->hca);
    char *shown = page_shorten(subject, most_lines ? SUBJECT_WIDTH : SIZE_MAX);

    page_add(page,
             (struct margin){fault ? "FAULT" : "WARN", MARGIN, fault ? TINT_RED : TINT_YELLOW,
                             most_lines},
             "%s  %s", shown, finding->message);
    free(shown);
    free(subject);
    free(nodes);
}

static void add_group(struct page *page, struct group *group, bool whole)
{
    const struct finding_row *finding = group->members[0];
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
    struct groups all = groups_create(rows, most_lines != 0);
    struct group *groups = all.items;
    size_t count = all.count, shown = 0, end = page->lines.count + most_lines;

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
    groups_free(&all);
}
