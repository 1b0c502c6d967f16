#include "report/text.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/hostlist.h"
#include "common/number_text.h"
#include "report/ceilings.h"
#include "report/describe.h"
#include "report/page.h"
#include "report/text_ports.h"

enum {
    DATE_COLUMNS = 2,
    ALIGNED_ROWS = 10000, /* measurements that are held at once; later ones may widen a column */
    FINDING_MARGIN = 7,
    FINDING_NAMES_WIDTH = 40,
    SUBJECT_WIDTH = 64, /* so that the cause starts on the first line */
    PARAGRAPH_LINES = 3,
    EVIDENCE_ITEMS = 4,
    SUMMARY_RAILS = 8, /* with more, the rails are folded into those with failures and the rest */
    RAIL_NAMES_WIDTH = 40,
    RAIL_COLUMN = 42, /* what the other columns leave of a line */
    MARGIN = 13,
    NAMES_WIDTH = 60,
    NAMES_MOST = PAGE_COLUMNS - MARGIN - 4, /* leaves room to mark a reason that is cut */
    IDS_SHOWN = 4,
    IDS_LEAST = 2,
    CEILINGS_SHOWN = 2,
    CEILING_LINES = 2,
    LIMIT_WIDTH = 64, /* so that a ceiling's figures fit its lines */
    FINDINGS_LEAST_LINES = 6,
    LABEL_WIDTH = 60,
};

/* How many rails get a row of their own in the summary. */
enum text_rails {
    RAILS_NONE, /* there is no summary */
    RAILS_FOLDED,
    RAILS_FEW,
    RAILS_ALL,
};

struct text_detail {
    size_t notes;
    size_t note_lines; /* for each; 0 for as many as it takes */
    size_t slowest;
    enum text_rails rails;
    bool whole; /* lists are not cut to a line */
};

static void add_headline(struct page *page, struct group *group, size_t most_lines)
{
    const struct finding_row *finding = group->members[0];
    bool fault = finding->severity == SEVERITY_FAULT;
    char *subject = group_subject(group, FINDING_NAMES_WIDTH);
    char *shown = page_shorten(subject, most_lines ? SUBJECT_WIDTH : SIZE_MAX);

    page_add(page,
             (struct margin){fault ? "FAULT" : "WARN", FINDING_MARGIN,
                             fault ? TINT_RED : TINT_YELLOW, most_lines},
             "%s  %s", shown, finding->message);
    free(shown);
    free(subject);
}

static void add_group(struct page *page, struct group *group, bool whole)
{
    const struct finding_row *finding = group->members[0];
    struct margin margin = {.width = FINDING_MARGIN, .most_lines = whole ? 0 : PARAGRAPH_LINES};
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
    struct page draft = {.colour = page->colour};

    add_group(&draft, group, false);
    if (draft.lines.count <= room)
        strings_add_all(&page->lines, &draft.lines);
    else
        add_headline(page, group, 1);
    strings_free(&draft.lines);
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
    struct page draft = {0};
    size_t faults = count_faults(all), lines;

    for (size_t i = 0; i < faults && draft.lines.count < PAGE_LINES; i++)
        add_group(&draft, &all->items[i], false);
    lines = draft.lines.count;
    strings_free(&draft.lines);
    return lines;
}

/* The lines that all faults take with their evidence; PAGE_LINES or more if that is too many. */
static size_t count_lines_of_faults(const struct campaign_rows *rows)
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
        page_add(page, (struct margin){.width = FINDING_MARGIN},
                 "and %zu more: railcheck report %d --verbose", left, rows->campaign.id);
}

/*
 * Findings, similar ones folded, in at most so many lines; with 0 lines, all of each. Warnings get
 * only the lines that the faults leave. If that is none, they are counted in one line more. They
 * have evidence only if every fault has.
 */
static void add_findings(struct page *page, const struct campaign_rows *rows, size_t most_lines)
{
    struct groups all = groups_create(rows, most_lines != 0);

    if (most_lines)
        add_first_groups(page, rows, &all, most_lines);
    for (size_t i = 0; !most_lines && i < all.count; i++)
        add_group(page, &all.items[i], true);
    groups_free(&all);
}

static void add_cells(struct strings *cells, const char *const *texts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        strings_add(cells, texts[i]);
}

static void add_figure(struct strings *cells, double value)
{
    strings_add(cells, isnan(value) ? NULL : figure(value).text);
}

static void add_summary_row(struct strings *cells, const struct summary_row *row, const char *rails)
{
    struct figure least = figure(row->least_gbps), most = figure(row->most_gbps);
    char *names = page_shorten(rails ? rails : "", RAIL_COLUMN);

    strings_addf(cells, "%s %s", row->check, names);
    free(names);
    strings_addf(cells, "%d", row->passed);
    strings_addf(cells, "%d", row->failed);
    if (text_equal(least.text, most.text))
        add_figure(cells, row->least_gbps);
    else
        strings_addf(cells, "%s-%s", least.text, most.text);
    add_figure(cells, row->most_latency_us);
}

static void add_folded_rails(struct strings *cells, const struct campaign_rows *rows, bool failed)
{
    struct summary_row sum = {.least_gbps = NAN, .most_gbps = NAN, .most_latency_us = NAN};
    struct strings rails = {0};
    char *names;

    for (size_t i = 0; i < rows->summary_count; i++) {
        const struct summary_row *row = &rows->summary[i];

        if (!row->rail || (row->failed > 0) != failed)
            continue;
        strings_add(&rails, row->rail);
        sum.check = row->check;
        sum.passed += row->passed;
        sum.failed += row->failed;
        sum.least_gbps = fmin(sum.least_gbps, row->least_gbps);
        sum.most_gbps = fmax(sum.most_gbps, row->most_gbps);
        sum.most_latency_us = fmax(sum.most_latency_us, row->most_latency_us);
    }
    names = hostlist_fold(&rails, RAIL_NAMES_WIDTH);
    if (rails.count)
        add_summary_row(cells, &sum, names);
    strings_free(&rails);
    free(names);
}

static void add_summary(struct page *page, const struct campaign_rows *rows, enum text_rails detail)
{
    static const char *const head[] = {"check", "passed", "failed", "Gb/s when passed",
                                       "worst latency, us"};
    struct strings cells = {0};
    size_t rail_count = 0;
    bool fold;

    add_cells(&cells, head, COUNT_OF(head));
    for (size_t i = 0; i < rows->summary_count; i++)
        rail_count += rows->summary[i].rail != NULL;
    fold = detail == RAILS_FOLDED || (detail == RAILS_FEW && rail_count > SUMMARY_RAILS);
    if (fold) {
        add_folded_rails(&cells, rows, true);
        add_folded_rails(&cells, rows, false);
    }
    for (size_t i = 0; i < rows->summary_count; i++)
        if (!fold || !rows->summary[i].rail)
            add_summary_row(&cells, &rows->summary[i], rows->summary[i].rail);
    page_add_table(page, &cells, COUNT_OF(head));
}

static void add_place(struct strings *cells, const char *node, const char *hca, const char *address)
{
    strings_addf(cells, "%s %s", node, hca ? hca : address ? address : "");
}

void text_end_measurements(struct measurement_table *table)
{
    struct page page = {0};

    page_add_rows(&page, &table->cells, MEASUREMENT_COLUMNS - (table->dated ? 0 : DATE_COLUMNS),
                  table->widths);
    page_flush(&page, table->out);
}

void text_add_measurement(void *measurement_table, const struct measurement_view *m)
{
    static const char *const head[MEASUREMENT_COLUMNS] = {
        "time", "campaign", "attempt", "test", "from", "to", "status", "Gb/s", "us", "error"};
    struct measurement_table *table = measurement_table;
    struct strings *cells = &table->cells;
    size_t first = table->dated ? 0 : DATE_COLUMNS, row;

    if (table->count == 0)
        add_cells(cells, head + first, COUNT_OF(head) - first);
    row = cells->count;
    if (table->dated) {
        strings_add(cells, m->time);
        strings_addf(cells, "%d", m->campaign);
    }
    strings_addf(cells, "%d", m->attempt);
    strings_addf(cells, "%s %s", m->check, m->test);
    add_place(cells, m->from, m->from_hca, m->from_address);
    add_place(cells, m->to, m->to_hca, m->to_address);
    strings_add(cells, m->status);
    add_figure(cells, m->gbps);
    add_figure(cells, m->latency_us);
    strings_add(cells, m->error ? m->error : "");
    for (size_t i = row; table->names && i < cells->count; i++)
        short_names_apply_to_text(table->names, &cells->items[i]);
    if (++table->count % ALIGNED_ROWS == 0)
        text_end_measurements(table);
}

/* One line for the nodes whose status is the margin's word. */
static void add_nodes(struct page *page, const struct campaign_rows *rows, struct margin margin)
{
    struct strings names = {0};
    const char *reason = NULL;
    char *folded, *shown;

    for (size_t i = 0; i < rows->node_count; i++) {
        if (!text_equal(describe_status(&rows->nodes[i]), margin.word))
            continue;
        if (names.count == 0)
            reason = rows->nodes[i].reason;
        else if (!text_equal(reason, rows->nodes[i].reason))
            reason = NULL;
        strings_add(&names, rows->nodes[i].id);
    }
    folded = hostlist_fold(&names, margin.most_lines ? NAMES_WIDTH : 0);
    shown = page_shorten(folded, margin.most_lines ? NAMES_MOST : SIZE_MAX);
    page_add(page, margin, "%s%s%s", shown, reason ? "  " : "", reason ? reason : "");
    strings_free(&names);
    free(shown);
    free(folded);
}

/* One line for the pairs of a status, naming the first. Follow-up pairs are in the evidence. */
static void add_pairs(struct page *page, const struct campaign_rows *rows, enum pair_status status)
{
    const struct pair_row *first = NULL;
    size_t count = 0;

    for (size_t i = 0; i < rows->pair_count; i++) {
        const struct pair_row *pair = &rows->pairs[i];

        if (pair->status == status && !(pair->retest && status == PAIR_DEGRADED) && !count++)
            first = pair;
    }
    if (first)
        page_add(page, (struct margin){pair_status_names[status], MARGIN, TINT_YELLOW, 1},
                 "%s%s%s and %s%s%s", count > 1 ? counted(count, "pair").text : "",
                 count > 1 ? ", such as " : "", first->a, first->b, first->reason ? ": " : "",
                 first->reason ? first->reason : "");
}

/* Each item of a list in full, or one line with their number and the first. Frees `items`. */
static void add_items(struct page *page, struct margin margin, struct strings *items,
                      const char *noun)
{
    if (margin.most_lines && items->count > 1)
        page_add(page, margin, "%s, such as %s", counted(items->count, noun).text, items->items[0]);
    else
        for (size_t i = 0; i < items->count; i++)
            page_add(page, margin, "%s", items->items[i]);
    strings_free(items);
}

/* Takes over `text`. */
static void keep(struct strings *items, char *text)
{
    *APPEND(items->items, items->count) = text;
}

static void add_followups(struct page *page, const struct campaign_rows *rows, size_t most_lines)
{
    static const struct {
        enum followup_outcome outcome;
        const char *word;
        enum tint tint;
    } lines[] = {{FOLLOWUP_FIXED, "fixed", TINT_GREEN},
                 {FOLLOWUP_STILL_BAD, "still bad", TINT_RED},
                 {FOLLOWUP_NEW, "new", TINT_RED},
                 {FOLLOWUP_NOT_RETESTED, "not retested", TINT_YELLOW}};

    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        struct strings items = {0};

        for (size_t j = 0; j < rows->followup_count; j++)
            if (rows->followups[j].outcome == lines[i].outcome)
                keep(&items, describe_followup(&rows->followups[j]));
        add_items(page, (struct margin){lines[i].word, MARGIN, lines[i].tint, most_lines}, &items,
                  "finding");
    }
}

static void add_obeyed(struct page *page, const struct campaign_rows *rows, size_t most_lines)
{
    struct strings items = {0};

    for (size_t i = 0; i < rows->obeyed_count; i++)
        keep(&items, describe_obeyed(&rows->obeyed[i]));
    add_items(page, (struct margin){"excluded", MARGIN, TINT_YELLOW, most_lines}, &items,
              "standing exclusion");
}

static void add_ceilings(struct page *page, const struct campaign_rows *rows, bool whole)
{
    struct margin margin = {"ceiling", MARGIN, TINT_NONE, whole ? 0 : CEILING_LINES};
    struct strings lines = {0};

    ceilings_describe(rows, whole ? SIZE_MAX : CEILINGS_SHOWN, whole ? SIZE_MAX : LIMIT_WIDTH,
                      &lines);
    for (size_t i = 0; i < lines.count; i++) {
        page_add(page, margin, "%s", lines.items[i]);
        margin.word = NULL;
    }
    strings_free(&lines);
}

static void add_slowest(struct page *page, const struct campaign_rows *rows,
                        const struct text_detail *detail)
{
    for (size_t i = 0; i < rows->slowest_count && i < detail->slowest; i++) {
        char *line = describe_slow(&rows->slowest[i]);
        /* Cut in the middle, where a long name ends, to keep the figures. */
        char *shown = page_shorten(line, detail->whole ? SIZE_MAX : PAGE_COLUMNS - MARGIN);

        page_add(page, (struct margin){i ? NULL : "slowest", MARGIN}, "%s", shown);
        free(shown);
        free(line);
    }
}

static void add_notes(struct page *page, const struct campaign_rows *rows,
                      const struct text_detail *detail)
{
    const struct strings *notes = &rows->notes;
    struct margin margin = {"  -", 4, TINT_NONE, detail->note_lines};
    size_t shown = notes->count > detail->notes ? detail->notes - 1 : notes->count;

    if (notes->count == 0)
        return;
    page_blank(page);
    page_add(page, (struct margin){0},
             NOTES_HEADING "%s:", detail->note_lines ? " (in full with --verbose)" : "");
    for (size_t i = 0; i < shown; i++)
        page_add(page, margin, "%s", notes->items[i]);
    if (shown < notes->count)
        page_add(page, margin, "and %zu more: railcheck report %d --verbose", notes->count - shown,
                 rows->campaign.id);
}

/* An ID has a line to itself, however long, so that it can be copied. */
static void add_ids(struct page *page, const struct campaign_rows *rows,
                    const struct short_names *names, const struct text_detail *detail)
{
    size_t most = detail->whole ? SIZE_MAX : detail->rails == RAILS_NONE ? IDS_LEAST : IDS_SHOWN;
    struct strings cells = {0};

    if (names->count == 0)
        return;
    for (int not_good = 1; not_good >= 0; not_good--) {
        for (size_t i = 0; i < names->count && cells.count / 2 < most; i++) {
            if (names->items[i].not_good != not_good || (!not_good && names->count > most))
                continue;
            strings_add(&cells, names->items[i].name);
            strings_add(&cells, names->items[i].id);
        }
    }
    page_blank(page);
    if (cells.count / 2 < names->count)
        page_add(page, (struct margin){0}, "IDs%s: railcheck report %d --verbose%s",
                 cells.count ? " (for all" : "", rows->campaign.id, cells.count ? "):" : "");
    page_add_table(page, &cells, 2);
}

/* All that comes below the findings. */
static void add_state(struct page *page, const struct campaign_rows *rows,
                      const struct short_names *names, const struct text_detail *detail)
{
    static const struct margin statuses[] = {{"bad", MARGIN, TINT_RED},
                                             {"suspect", MARGIN, TINT_YELLOW},
                                             {"unreachable", MARGIN, TINT_YELLOW},
                                             {"untested", MARGIN, TINT_YELLOW},
                                             {"good", MARGIN, TINT_GREEN},
                                             {"partner", MARGIN}};
    const struct campaign_row *campaign = &rows->campaign;
    size_t most_lines = detail->whole ? 0 : 1;

    if (rows->node_count)
        page_blank(page);
    for (size_t i = 0; i < COUNT_OF(statuses); i++)
        add_nodes(page, rows,
                  (struct margin){statuses[i].word, MARGIN, statuses[i].tint, most_lines});
    add_pairs(page, rows, PAIR_DEGRADED);
    add_pairs(page, rows, PAIR_UNFINISHED);
    add_followups(page, rows, most_lines);
    add_obeyed(page, rows, most_lines);
    add_ceilings(page, rows, detail->whole);
    add_slowest(page, rows, detail);
    if (detail->whole)
        text_add_ports(page, rows);
    if (rows->summary_count && detail->rails != RAILS_NONE) {
        page_blank(page);
        add_summary(page, rows, detail->rails);
    }
    add_notes(page, rows, detail);
    add_ids(page, rows, names, detail);
    if (describe_next(rows)) {
        page_blank(page);
        page_add(page, (struct margin){0}, "%s: railcheck rerun %d", describe_next(rows),
                 campaign->id);
    }
}

static const struct text_detail in_full = {SIZE_MAX, 0, SIZE_MAX, RAILS_ALL, .whole = true};

/* From the fullest to the barest. The notes give way last, and never without saying so. */
static const struct {
    struct text_detail detail;
    size_t findings_lines; /* it is taken if it leaves the findings so many, or all they need */
} detail_levels[] = {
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
    struct page draft = {0};
    size_t lines;

    add_findings(&draft, rows, PAGE_LINES);
    lines = draft.lines.count;
    strings_free(&draft.lines);
    return lines;
}

/* Adds the fullest account of the fleet that leaves the findings at least `least` of `room` lines.
 */
static bool add_state_leaving(struct page *page, const struct campaign_rows *rows,
                              const struct short_names *names, size_t room, size_t least)
{
    size_t needed = lines_needed(rows);

    for (size_t i = 0; i < COUNT_OF(detail_levels); i++) {
        strings_free(&page->lines);
        add_state(page, rows, names, &detail_levels[i].detail);
        if (page->lines.count + MAX(least, MIN(needed, detail_levels[i].findings_lines)) <= room)
            return true;
    }
    return false;
}

/* Where the evidence of every fault can fit, it does. */
static void add_state_within(struct page *page, const struct campaign_rows *rows,
                             const struct short_names *names, size_t room)
{
    size_t of_faults = count_lines_of_faults(rows);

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
        add_state(&bottom, rows, report->names, &in_full);
        add_findings(&top, rows, 0);
    } else {
        add_state_within(&bottom, rows, report->names, room);
        add_findings(&top, rows,
                     bottom.lines.count + FINDINGS_LEAST_LINES < room ? room - bottom.lines.count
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
    struct measurement_table table = {report->out, report->names};
    int status;

    page_blank(&page);
    page_add(&page, (struct margin){0}, "Round %d, %s and %s: %s%s%s", pair->round, pair->a,
             pair->b, pair_status_names[pair->status], pair->reason ? ": " : "",
             pair->reason ? pair->reason : "");
    page_flush(&page, report->out);
    status = query_stream_measurements(report->db, pair, false, text_add_measurement, &table, err);
    text_end_measurements(&table);
    return status;
}

int text_write_campaign(const struct report *report, const struct campaign_rows *rows,
                        struct error *err)
{
    bool traffic = false;

    for (enum check check = 0; check < CHECK_COUNT; check++)
        traffic |= check_needs_partner(check) && describe_wanted(rows, check);
    write_screen(report, rows);
    for (size_t i = 0; report->style->verbose && i < rows->pair_count; i++) {
        /* Where no traffic was asked for, a pair that sent none has left out nothing. */
        if ((traffic || rows->pairs[i].status != PAIR_SKIPPED) &&
            write_pair(report, &rows->pairs[i], err) < 0)
            return -1;
    }
    return 0;
}
