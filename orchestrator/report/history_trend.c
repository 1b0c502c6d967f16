#include <stdlib.h>

#include "common/number_text.h"
#include "common/statistics.h"
#include "report/history.h"

enum {
    HEIGHTS = 8,
    TITLE_WIDTH = 16,
};

/* The share of its earlier figures below which a card has gone down. */
#define LOW 0.85

static const char *bar_of(const struct timeline_point *point, double top_gbps, bool unicode)
{
    static const char *const bars[][HEIGHTS] = {
        {"1", "2", "3", "4", "5", "6", "7", "8"},
        {"\u2581", "\u2582", "\u2583", "\u2584", "\u2585", "\u2586", "\u2587", "\u2588"},
    };

    if (point->failed)
        return "x";
    if (!(point->gbps > 0))
        return ".";
    return bars[unicode][(int)fmax(round(point->gbps / top_gbps * HEIGHTS), 1) - 1];
}

/* The median of what passed before the latest `skipped` points. */
static double level_before(const struct timeline *line, size_t skipped)
{
    double *gbps = xcalloc(line->point_count, sizeof *gbps), median;
    size_t count = 0;

    for (size_t i = skipped; i < line->point_count; i++)
        if (!line->points[i].failed && line->points[i].gbps > 0)
            gbps[count++] = line->points[i].gbps;
    median = statistics_median(gbps, count);
    free(gbps);
    return median;
}

/* How many of the latest points have all failed, or lie below those before them. */
static size_t count_bad_run(const struct timeline *line)
{
    for (size_t run = line->point_count; run > 0; run--) {
        double low_gbps = level_before(line, run) * LOW;
        size_t bad = 0;

        while (bad < run && (line->points[bad].failed || line->points[bad].gbps < low_gbps))
            bad++;
        if (bad == run)
            return run;
    }
    return 0;
}

static void add_onset(struct page *page, const struct timeline *line)
{
    size_t run = count_bad_run(line), failing = 0;
    const struct timeline_point *first;
    struct buffer words = {0};

    if (run == 0)
        return;
    while (failing < run && line->points[failing].failed)
        failing++;
    first = &line->points[run - 1];
    if (failing < run)
        buffer_printf(&words, "below its earlier %s Gb/s since campaign %d (%s)%s",
                      figure(level_before(line, run)).text, first->campaign, first->started,
                      failing ? ", and " : "");
    if (failing)
        buffer_printf(&words, "failing since campaign %d (%s)%s",
                      line->points[failing - 1].campaign, line->points[failing - 1].started,
                      failing == line->point_count ? " at the latest" : "");
    page_add(page, (struct margin){.width = TITLE_WIDTH + 2}, "%s", words.data);
    buffer_free(&words);
}

static double top_of(const struct timeline *line)
{
    double top_gbps = NAN;

    for (size_t i = 0; i < line->point_count; i++)
        top_gbps = fmax(top_gbps, line->points[i].gbps);
    return top_gbps;
}

static bool has_news(const struct timeline *line)
{
    for (size_t i = 0; i < line->point_count; i++)
        if (line->points[i].failed)
            return true;
    return top_of(line) > 0;
}

static void add_line(struct page *page, const struct timeline *line, bool unicode)
{
    char *title = xasprintf("%s %s", check_names[line->check], line->label ? line->label : "");
    char *shown = page_shorten(title, TITLE_WIDTH);
    double top_gbps = top_of(line), last_gbps = line->points->gbps;
    struct buffer text = {0};

    buffer_printf(&text, "%-*s  ", TITLE_WIDTH, shown);
    for (size_t i = line->point_count; i > 0; i--)
        buffer_printf(&text, "%s", bar_of(&line->points[i - 1], top_gbps, unicode));
    if (top_gbps > 0)
        buffer_printf(&text, "  best %s, last %s", figure(top_gbps).text,
                      last_gbps > 0 ? figure(last_gbps).text : "none");
    strings_add(&page->lines, text.data);
    add_onset(page, line);
    buffer_free(&text);
    free(shown);
    free(title);
}

void history_add_trend(struct page *page, const struct timelines *trend, bool unicode)
{
    bool headed = false;

    for (size_t i = 0; i < trend->line_count; i++) {
        if (!has_news(&trend->lines[i]))
            continue;
        if (!headed) {
            page_blank(page);
            page_add(page, (struct margin){0},
                     "Trend in Gb/s, a campaign a column, oldest first (%s; x: failed)",
                     unicode ? "a full bar is the best" : "8 is the best");
        }
        headed = true;
        add_line(page, &trend->lines[i], unicode);
    }
    for (size_t i = 0; i < trend->remarks.count; i++)
        page_add(page, (struct margin){0}, "%s", trend->remarks.items[i]);
}
