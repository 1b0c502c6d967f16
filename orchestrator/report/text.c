/* The report for a person: the verdict and its causes first, on one screen for any fleet. */
#include "report/text.h"

#include <stdlib.h>
#include <sys/param.h>

#include "report/describe.h"
#include "report/format.h"

enum {
    FINDINGS_LEAST_LINES = 6,
    LABEL_WIDTH = 60,
};

static const struct text_detail in_full = {SIZE_MAX, 0, SIZE_MAX, RAILS_ALL, .whole = true};

/* From the fullest to the barest. The notes give way last, and never without saying so. */
static const struct {
    struct text_detail detail;
    size_t findings_lines; /* it is taken if it leaves the findings so many, or all they need */
} ladder[] = {
    {{12, 0, 3, RAILS_FEW}, PAGE_LINES},
    {{12, 0, 3, RAILS_FOLDED}, 18},
    {{12, 0, 1, RAILS_FOLDED}, 14},
    {{12, 0, 1, RAILS_NONE}, 12},
    {{12, 2, 1, RAILS_NONE}, 12},
    {{12, 1, 1, RAILS_NONE}, 8},
    {{6, 1, 1, RAILS_NONE}, FINDINGS_LEAST_LINES},
};

static size_t lines_needed(const struct campaign_rows *rows)
{
    struct page trial = {0};
    size_t lines;

    text_add_findings(&trial, rows, PAGE_LINES);
    lines = trial.lines.count;
    strings_free(&trial.lines);
    return lines;
}

/* Adds the fullest account of the fleet that leaves the findings at least `least` of `room` lines.
 */
static bool add_state_leaving(struct page *page, const struct campaign_rows *rows,
                              const struct short_names *names, size_t room, size_t least)
{
    size_t needed = lines_needed(rows);

    for (size_t i = 0; i < COUNT_OF(ladder); i++) {
        strings_free(&page->lines);
        text_add_state(page, rows, names, &ladder[i].detail);
        if (page->lines.count + MAX(least, MIN(needed, ladder[i].findings_lines)) <= room)
            return true;
    }
    return false;
}

/* Where the evidence of every fault can fit, it does. */
static void add_state_within(struct page *page, const struct campaign_rows *rows,
                             const struct short_names *names, size_t room)
{
    size_t of_faults = text_lines_of_faults(rows);

    if (of_faults >= room || !add_state_leaving(page, rows, names, room, of_faults))
        add_state_leaving(page, rows, names, room, 0);
}

/* A long label must not push the verdict out of its two lines. */
static char *describe_briefly(const struct campaign_rows *rows)
{
    struct campaign_rows brief = *rows;
    char *label = rows->campaign.label ? page_shorten(rows->campaign.label, LABEL_WIDTH) : NULL;
    char *verdict;

    brief.campaign.label = label;
    verdict = describe_verdict(&brief);
    free(label);
    return verdict;
}

static void write_screen(const struct report *report, const struct campaign_rows *rows)
{
    struct page top = {.colour = report->style->colour}, bottom = top;
    char *verdict = describe_briefly(rows);
    size_t room;

    page_add(&top, (struct margin){.most_lines = 2}, "%s", verdict);
    if (rows->finding_count)
        page_blank(&top);
    room = PAGE_LINES - top.lines.count;
    if (report->style->verbose) {
        text_add_state(&bottom, rows, report->names, &in_full);
        text_add_findings(&top, rows, 0);
    } else {
        add_state_within(&bottom, rows, report->names, room);
        text_add_findings(&top, rows,
                          bottom.lines.count + FINDINGS_LEAST_LINES < room
                              ? room - bottom.lines.count
                              : FINDINGS_LEAST_LINES);
        if (top.lines.count + bottom.lines.count > PAGE_LINES)
            page_drop_first_blank(&bottom);
    }
    page_flush(&top, report->out);
    page_flush(&bottom, report->out);
    free(verdict);
}

static int write_pair(const struct report *report, const struct pair_row *pair, struct error *err)
{
    struct page page = {0};
    struct history_rows rows;
    int status = query_pair_measurements(report->db, pair, &rows, err);

    short_names_apply(report->names, &history_rows_schema, &rows);
    page_blank(&page);
    page_add(&page, (struct margin){0}, "Round %d, %s and %s: %s%s%s", pair->round, pair->a,
             pair->b, pair_status_names[pair->status], pair->reason ? ": " : "",
             pair->reason ? pair->reason : "");
    if (rows.measurement_count)
        text_add_measurements(&page, &rows, false);
    page_flush(&page, report->out);
    schema_free(&history_rows_schema, &rows);
    return status;
}

static int write_campaign(const struct report *report, const struct campaign_rows *rows,
                          struct error *err)
{
    bool traffic = false;

    for (enum check check = CHECK_RDMA; check < CHECK_COUNT; check++)
        traffic |= describe_wanted(rows, check);
    write_screen(report, rows);
    for (size_t i = 0; report->style->verbose && i < rows->pair_count; i++) {
        /* Where no traffic was asked for, a pair that sent none has left out nothing. */
        if ((traffic || rows->pairs[i].status != PAIR_SKIPPED) &&
            write_pair(report, &rows->pairs[i], err) < 0)
            return -1;
    }
    return 0;
}

const struct format_ops text_format = {write_campaign, .for_people = true};
