#include <stdlib.h>
#include <sys/param.h>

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
    char *subject = group_subject(group, NAMES_WIDTH);
    char *shown = page_shorten(subject, most_lines ? SUBJECT_WIDTH : SIZE_MAX);

    page_add(page,
             (struct margin){fault ? "FAULT" : "WARN", MARGIN, fault ? TINT_RED : TINT_YELLOW,
                             most_lines},
             "%s  %s", shown, finding->message);
    free(shown);
    free(subject);
}

static void add_group(struct page *page, struct group *group, bool whole)
{
    const struct finding_row *finding = group->members[0];
    struct margin margin = {.width = MARGIN, .most_lines = whole ? 0 : PARAGRAPH_LINES};
    char *sample = group_describe_member(group, finding);

    add_headline(page, group, margin.most_lines);
    for (size_t i = 0; i < finding->evidence.count && (whole || i < EVIDENCE_ITEMS); i++)
        page_add(page, margin, "%s%s%s", sample, *sample ? ": " : "", finding->evidence.items[i]);
    page_add(page, margin, "next: %s", finding->advice);
    free(sample);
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

/*
 * Adds groups in at most so many lines, and returns how many. If that is not all, it leaves a line
 * to count the rest.
 */
static size_t add_groups(struct page *page, struct group *groups, size_t count, size_t most_lines,
                         bool details)
{
    size_t end = page->lines.count + most_lines, half = most_lines / 2;

    for (size_t i = 0; i < count; i++) {
        size_t room = end - page->lines.count, others = count - i - 1;
        /* Headlines for the others come before details, up to half of the room. */
        size_t kept = MIN(others, half > 1 ? half - 1 : 1);

        if (room == 0 || (room == 1 && others))
            return i;
        add_within(page, &groups[i], details && room > kept ? room - kept : 0);
    }
    return count;
}

static size_t count_faults(const struct groups *all)
{
    size_t faults = 0;

    while (faults < all->count && all->items[faults].members[0]->severity == SEVERITY_FAULT)
        faults++;
    return faults;
}

static size_t lines_of_faults(const struct groups *all)
{
    struct page trial = {0};
    size_t faults = count_faults(all), lines;

    for (size_t i = 0; i < faults && trial.lines.count < PAGE_LINES; i++)
        add_group(&trial, &all->items[i], false);
    lines = trial.lines.count;
    strings_free(&trial.lines);
    return lines;
}

size_t text_lines_of_faults(const struct campaign_rows *rows)
{
    struct groups all = groups_create(rows, true);
    size_t lines = lines_of_faults(&all);

    groups_free(&all);
    return lines;
}

static void add_first_groups(struct page *page, const struct campaign_rows *rows,
                             const struct groups *all, size_t most_lines)
{
    size_t end = page->lines.count + most_lines, faults = count_faults(all), left = 0;
    size_t shown = add_groups(page, all->items, faults, most_lines, true);

    if (shown == faults && faults < all->count)
        shown += add_groups(page, all->items + faults, all->count - faults, end - page->lines.count,
                            lines_of_faults(all) <= most_lines);
    for (size_t i = shown; i < all->count; i++)
        left += all->items[i].count;
    if (left)
        page_add(page, (struct margin){.width = MARGIN},
                 "and %zu more: railcheck report %d --verbose", left, rows->campaign.id);
}

void text_add_findings(struct page *page, const struct campaign_rows *rows, size_t most_lines)
{
    struct groups all = groups_create(rows, most_lines != 0);

    if (most_lines)
        add_first_groups(page, rows, &all, most_lines);
    for (size_t i = 0; !most_lines && i < all.count; i++)
        add_group(page, &all.items[i], true);
    groups_free(&all);
}
