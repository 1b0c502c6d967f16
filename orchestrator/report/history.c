#include "report/history.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/number_text.h"
#include "common/statistics.h"
#include "db/status.h"
#include "report/csv.h"
#include "report/json.h"
#include "report/listing.h"
#include "report/page.h"
#include "report/text.h"

enum {
    HEIGHTS = 8,
    TITLE_WIDTH = 16,
    TREND_CAMPAIGNS = 48,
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

/* A row of bars for each card and check, and since when it has been bad. */
static void add_trend(struct page *page, const struct timelines *trend, bool unicode)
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

/* All but the measurements, which are written as they are read. */
struct answer {
    struct campaign_history campaigns;
    struct timelines trend;
    struct ranking ranking;
    struct closures closures;
    size_t measurement_count; /* so far */
    measurement_taker *take;
    void *user;
};

static void count_measurement(void *into, const struct measurement_view *measurement)
{
    struct answer *answer = into;

    answer->measurement_count++;
    answer->take(answer->user, measurement);
}

static int stream_measurements(struct db *db, const struct history_filter *filter,
                               struct answer *answer, measurement_taker *take, void *user,
                               struct error *err)
{
    answer->take = take;
    answer->user = user;
    return query_stream_history(db, filter, count_measurement, answer, err);
}

static bool speaks_utf8(void)
{
    static const char *const names[] = {"LC_ALL", "LC_CTYPE", "LANG"};

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *locale = getenv(names[i]);

        if (locale && *locale)
            return strcasestr(locale, "UTF-8") || strcasestr(locale, "utf8");
    }
    return false;
}

static void add_campaigns(struct page *page, const struct campaign_history *rows)
{
    static const char *const head[] = {"campaign", "started",  "status",   "nodes",
                                       "faults",   "warnings", "rerun of", "label"};
    struct strings cells = {0};

    for (size_t i = 0; i < COUNT_OF(head); i++)
        strings_add(&cells, head[i]);
    for (size_t i = 0; i < rows->count; i++) {
        const struct campaign_row *row = &rows->items[i];

        strings_addf(&cells, "%d", row->id);
        strings_add(&cells, row->started);
        strings_add(&cells, campaign_status_names[row->status]);
        strings_addf(&cells, "%d", row->node_count);
        strings_addf(&cells, "%d", row->faults);
        strings_addf(&cells, "%d", row->warnings);
        if (row->parent == UNKNOWN)
            strings_add(&cells, NULL);
        else
            strings_addf(&cells, "%d", row->parent);
        strings_add(&cells, row->label ? row->label : "");
    }
    page_add_table(page, &cells, COUNT_OF(head));
}

static void add_closures(struct page *page, const struct closures *closures)
{
    if (closures->count)
        page_blank(page);
    for (const struct closure *c = closures->items; c < END_OF(closures->items, closures->count);
         c++)
        page_add(page, (struct margin){"closed", (int)strlen("closed  ")},
                 "%s  %s%s%s  %s (campaign %d): %s", c->time, c->node, c->hca ? " " : "",
                 c->hca ? c->hca : "", c->message, c->campaign, c->reason);
}

/* The trend comes last, where the eye is when the table has scrolled by. */
static int write_text(struct db *db, const struct history_filter *filter, struct answer *answer,
                      FILE *out, struct error *err)
{
    bool filtered = filter->status || filter->since || filter->until || filter->label;
    struct measurement_table table = {out, .dated = true};
    struct page page = {0};
    int status = history_is_of_measurements(filter)
                     ? stream_measurements(db, filter, answer, text_add_measurement, &table, err)
                     : 0;

    text_end_measurements(&table);
    if (status < 0)
        return -1;
    if (answer->campaigns.count)
        add_campaigns(&page, &answer->campaigns);
    else if (!table.count)
        page_add(&page, (struct margin){0}, "No %s in %s",
                 history_is_of_measurements(filter) ? "such measurements"
                 : filtered                         ? "such campaigns"
                                                    : "campaigns",
                 db_path(db));
    add_closures(&page, &answer->closures);
    add_trend(&page, &answer->trend, speaks_utf8());
    page_flush(&page, out);
    return 0;
}

static int write_campaigns(const struct answer *answer, const struct report_style *style, FILE *out,
                           struct error *err)
{
    const struct listing both[] = {
        {"campaigns", &campaign_row_schema, answer->campaigns.items, answer->campaigns.count,
         .versioned = true},
        {"closures", &closure_schema, answer->closures.items, answer->closures.count},
    };
    bool one = style->format == FORMAT_CSV || answer->closures.count == 0;

    return report_listings(both, one ? 1 : COUNT_OF(both), style, out, err);
}

static void write_csv_row(void *csv, const struct measurement_view *measurement)
{
    csv_values(csv, &measurement_view_schema, measurement);
    csv_text(csv, measurement->figures);
    csv_end_row(csv);
}

static int write_measurements_csv(struct db *db, const struct history_filter *filter,
                                  struct answer *answer, FILE *out, struct error *err)
{
    struct csv csv = {out};

    csv_keys(&csv, &measurement_view_schema);
    csv_text(&csv, "figures");
    csv_end_row(&csv);
    return stream_measurements(db, filter, answer, write_csv_row, &csv, err);
}

static int write_measurements_json(struct db *db, const struct history_filter *filter,
                                   struct answer *answer, FILE *out, struct error *err)
{
    const struct closures *closures = &answer->closures;
    struct json_writer writer = {out};

    writer_open(&writer, NULL, '{');
    writer_integer(&writer, "format", JSON_FORMAT);
    writer_open(&writer, "measurements", '[');
    if (stream_measurements(db, filter, answer, writer_measurement, &writer, err) < 0)
        return -1;
    writer_close(&writer, ']');
    if (closures->count)
        writer_list(&writer, "closures", &closure_schema, closures->items, closures->count);
    writer_close(&writer, '}');
    return 0;
}

/* A spreadsheet wants one table, in which a node's own row has no HCA. */
static int write_ranking_csv(const struct ranking *ranking, const struct report_style *style,
                             FILE *out, struct error *err)
{
    size_t count = ranking->node_count + ranking->hca_count;
    struct rank_row *all = xcalloc(count, sizeof *all);
    int status;

    for (size_t i = 0; i < count; i++)
        all[i] =
            i < ranking->node_count ? ranking->nodes[i] : ranking->hcas[i - ranking->node_count];
    status = report_listing(&(struct listing){NULL, &rank_row_schema, all, count}, style, out, err);
    free(all);
    return status;
}

static int write_ranking(const struct ranking *ranking, const struct report_style *style, FILE *out,
                         struct error *err)
{
    const struct listing listings[] = {
        {"nodes", &node_rank_schema, ranking->nodes, ranking->node_count, "Nodes, worst first",
         "No node has been bad or suspect", true},
        {"hcas", &rank_row_schema, ranking->hcas, ranking->hca_count, "HCAs, worst first",
         "No HCA has been bad or suspect"},
    };

    if (style->format == FORMAT_CSV)
        return write_ranking_csv(ranking, style, out, err);
    return report_listings(listings, COUNT_OF(listings), style, out, err);
}

static int read_answer(struct db *db, const struct history_filter *filter, bool text,
                       struct answer *out, struct error *err)
{
    if (filter->worst)
        return query_ranking(db, filter, &out->ranking, err);
    if (!filter->checks && !filter->status && !filter->label &&
        closures_list(db, filter, &out->closures, err) < 0)
        return -1;
    if (!history_is_of_measurements(filter))
        return query_campaign_history(db, filter, &out->campaigns, err);
    return text ? query_timelines(db, filter, TREND_CAMPAIGNS, &out->trend, err) : 0;
}

static int write_answer(struct db *db, const struct history_filter *filter, struct answer *answer,
                        const struct report_style *style, FILE *out, struct error *err)
{
    if (filter->worst)
        return write_ranking(&answer->ranking, style, out, err);
    if (style->format == FORMAT_TEXT)
        return write_text(db, filter, answer, out, err);
    if (history_is_of_measurements(filter) && style->format == FORMAT_CSV)
        return write_measurements_csv(db, filter, answer, out, err);
    if (history_is_of_measurements(filter) && style->format == FORMAT_JSON)
        return write_measurements_json(db, filter, answer, out, err);
    return write_campaigns(answer, style, out, err);
}

int history_write(struct db *db, const struct history_filter *filter,
                  const struct report_style *style, FILE *out, bool *at_limit, struct error *err)
{
    struct answer answer = {0};
    FILE *stream;
    int status;

    if (query_begin_printing(db, out, &stream, err) < 0)
        return -1;
    status = read_answer(db, filter, style->format == FORMAT_TEXT, &answer, err);
    if (status == 0)
        status = write_answer(db, filter, &answer, style, stream, err);
    *at_limit =
        MAX(MAX(answer.campaigns.count, answer.measurement_count),
            MAX(answer.ranking.node_count, answer.ranking.hca_count)) >= (size_t)filter->limit;
    schema_free(&campaign_history_schema, &answer.campaigns);
    schema_free(&timelines_schema, &answer.trend);
    schema_free(&closures_schema, &answer.closures);
    schema_free(&ranking_schema, &answer.ranking);
    return query_end_printing(db, status, stream, out, err) < 0 ? -1 : report_flush(out, err);
}
