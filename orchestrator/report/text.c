/* The report for a person: the verdict and its causes first, on one screen for any fleet. */
#include "report/text.h"

#include <stdlib.h>

#include "model/figure.h"
#include "model/hostlist.h"
#include "report/format.h"

enum {
    MARGIN = 13,
    NAMES_WIDTH = 60,
    NAMES_MOST = PAGE_COLUMNS - MARGIN - 4, /* leaves room to mark a reason that is cut */
    NOTES_SHOWN = 4,
    FINDINGS_LEAST_LINES = 6,
};

static void add_verdict(struct page *page, const struct campaign_row *campaign)
{
    static const char *const verbs[] = {[CAMPAIGN_INCOMPLETE] = "is incomplete",
                                        [CAMPAIGN_PASS] = "passed",
                                        [CAMPAIGN_FAIL] = "failed"};
    struct buffer line = {0};

    buffer_printf(&line, "Campaign %d", campaign->id);
    if (campaign->label)
        buffer_printf(&line, " \"%s\"", campaign->label);
    if (campaign->parent != UNKNOWN)
        buffer_printf(&line, " (rerun of %d)", campaign->parent);
    buffer_printf(&line, " %s: %s", verbs[campaign->status],
                  campaign->faults ? counted((size_t)campaign->faults, "fault").text : "no faults");
    if (campaign->warnings)
        buffer_printf(&line, " and %s", counted((size_t)campaign->warnings, "warning").text);
    buffer_printf(&line, " in %s, %s", counted((size_t)campaign->node_count, "node").text,
                  counted((size_t)campaign->rounds, "round").text);
    if (campaign->finished)
        buffer_printf(&line, ", %d s", campaign->seconds);
    else
        buffer_printf(&line, "; it is still running, or was killed");
    page_add(page, (struct margin){.most_lines = 2}, "%s", line.data);
    buffer_free(&line);
}

static void add_nodes(struct page *page, const struct campaign_rows *rows, enum node_status status,
                      bool whole)
{
    static const enum tint tints[] = {[NODE_UNTESTED] = TINT_YELLOW,
                                      [NODE_GOOD] = TINT_GREEN,
                                      [NODE_UNREACHABLE] = TINT_YELLOW,
                                      [NODE_SUSPECT] = TINT_YELLOW,
                                      [NODE_BAD] = TINT_RED};
    struct strings names = {0};
    const char *reason = NULL;
    char *folded, *shown;

    for (size_t i = 0; i < rows->node_count; i++) {
        if (rows->nodes[i].status != status)
            continue;
        if (names.count == 0)
            reason = rows->nodes[i].reason;
        else if (!text_equal(reason, rows->nodes[i].reason))
            reason = NULL;
        strings_add(&names, rows->nodes[i].id);
    }
    folded = hostlist_fold(&names, whole ? 0 : NAMES_WIDTH);
    shown = page_shorten(folded, whole ? SIZE_MAX : NAMES_MOST);
    page_add(page, (struct margin){node_status_names[status], MARGIN, tints[status], whole ? 0 : 1},
             "%s%s%s", shown, reason ? "  " : "", reason ? reason : "");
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

static void add_notes(struct page *page, const struct strings *notes, bool whole)
{
    /* Many notes get a line each, which leaves the findings their least. */
    struct margin margin = {"note", MARGIN, TINT_NONE,
                            whole                            ? 0
                            : notes->count < NOTES_SHOWN - 1 ? 2
                                                             : 1};

    for (size_t i = 0; i < notes->count; i++) {
        if (!whole && i == NOTES_SHOWN - 1 && notes->count > NOTES_SHOWN) {
            page_add(page, margin, "and %zu more, shown by --verbose", notes->count - i);
            break;
        }
        page_add(page, margin, "%s", notes->items[i]);
    }
}

static void add_state(struct page *page, const struct campaign_rows *rows, bool whole)
{
    static const enum node_status order[] = {NODE_BAD, NODE_SUSPECT, NODE_UNREACHABLE,
                                             NODE_UNTESTED, NODE_GOOD};
    const struct campaign_row *campaign = &rows->campaign;

    page_blank(page);
    for (size_t i = 0; i < COUNT_OF(order); i++)
        add_nodes(page, rows, order[i], whole);
    add_pairs(page, rows, PAIR_DEGRADED);
    add_pairs(page, rows, PAIR_UNFINISHED);
    add_notes(page, &rows->notes, whole);
    if (rows->summary_count) {
        page_blank(page);
        text_add_summary(page, rows, !whole);
    }
    if (campaign->status != CAMPAIGN_PASS) {
        page_blank(page);
        page_add(page, (struct margin){0}, "%s: railcheck rerun %d",
                 campaign->status == CAMPAIGN_FAIL ? "After the repair" : "To test what is left",
                 campaign->id);
    }
}

static int write_pair(const struct report *report, const struct pair_row *pair, struct error *err)
{
    struct page page = {0};
    struct history_rows rows;
    int status = query_pair_measurements(report->db, pair, &rows, err);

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
    struct page top = {.colour = report->style->colour}, bottom = top;
    bool whole = report->style->verbose;

    add_verdict(&top, &rows->campaign);
    add_state(&bottom, rows, whole);
    if (rows->finding_count) {
        size_t used = top.lines.count + 1 + bottom.lines.count;
        size_t room =
            used + FINDINGS_LEAST_LINES < PAGE_LINES ? PAGE_LINES - used : FINDINGS_LEAST_LINES;

        page_blank(&top);
        text_add_findings(&top, rows, whole ? 0 : room);
    }
    page_flush(&top, report->out);
    page_flush(&bottom, report->out);
    for (size_t i = 0; whole && i < rows->pair_count; i++)
        if (write_pair(report, &rows->pairs[i], err) < 0)
            return -1;
    return 0;
}

static void write_campaigns(const struct report *report, const struct history_rows *rows)
{
    struct page page = {0};

    if (rows->campaign_count)
        text_add_campaigns(&page, rows);
    else
        page_add(&page, (struct margin){0}, "No campaigns in %s", db_path(report->db));
    page_flush(&page, report->out);
}

static void write_measurements(const struct report *report, const struct history_rows *rows)
{
    struct page page = {0};

    if (rows->measurement_count)
        text_add_measurements(&page, rows, true);
    else
        page_add(&page, (struct margin){0}, "No such measurements in %s", db_path(report->db));
    page_flush(&page, report->out);
}

const struct format_ops text_format = {write_campaign, write_campaigns, write_measurements};
