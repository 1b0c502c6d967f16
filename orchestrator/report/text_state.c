/* What the text says below the findings. */
#include <stdlib.h>

#include "common/hostlist.h"
#include "common/number_text.h"
#include "report/ceilings.h"
#include "report/describe.h"
#include "report/text.h"
#include "report/text_ports.h"

enum {
    MARGIN = 13,
    NAMES_WIDTH = 60,
    NAMES_MOST = PAGE_COLUMNS - MARGIN - 4, /* leaves room to mark a reason that is cut */
    IDS_SHOWN = 4,
    IDS_LEAST = 2,
    CEILINGS_SHOWN = 2,
    CEILING_LINES = 2,
    LIMIT_WIDTH = 64, /* so that a ceiling's figures fit its lines */
};

/* One line for the nodes whose standing is the margin's word. */
static void add_nodes(struct page *page, const struct campaign_rows *rows, struct margin margin)
{
    struct strings names = {0};
    const char *reason = NULL;
    char *folded, *shown;

    for (size_t i = 0; i < rows->node_count; i++) {
        if (!text_equal(describe_standing(&rows->nodes[i]), margin.word))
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
    for (int troubled = 1; troubled >= 0; troubled--) {
        for (size_t i = 0; i < names->count && cells.count / 2 < most; i++) {
            if (names->items[i].troubled != troubled || (!troubled && names->count > most))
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

void text_add_state(struct page *page, const struct campaign_rows *rows,
                    const struct short_names *names, const struct text_detail *detail)
{
    static const struct margin standings[] = {{"bad", MARGIN, TINT_RED},
                                              {"suspect", MARGIN, TINT_YELLOW},
                                              {"unreachable", MARGIN, TINT_YELLOW},
                                              {"untested", MARGIN, TINT_YELLOW},
                                              {"good", MARGIN, TINT_GREEN},
                                              {"partner", MARGIN}};
    const struct campaign_row *campaign = &rows->campaign;
    size_t most_lines = detail->whole ? 0 : 1;

    if (rows->node_count)
        page_blank(page);
    for (size_t i = 0; i < COUNT_OF(standings); i++)
        add_nodes(page, rows,
                  (struct margin){standings[i].word, MARGIN, standings[i].tint, most_lines});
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
        text_add_summary(page, rows, detail->rails);
    }
    add_notes(page, rows, detail);
    add_ids(page, rows, names, detail);
    if (describe_next(rows)) {
        page_blank(page);
        page_add(page, (struct margin){0}, "%s: railcheck rerun %d", describe_next(rows),
                 campaign->id);
    }
}
