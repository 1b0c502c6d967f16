#include "report/history.h"

#include <stdlib.h>
#include <string.h>

#include "db/status.h"
#include "report/listing.h"
#include "report/text.h"

enum {
    TREND_CAMPAIGNS = 48
};

/* All of one answer is read before any is written, so that a slow reader holds no lock. */
struct answer {
    struct history_rows rows;
    struct timelines trend;
    struct ranking ranking;
    struct closures closures;
};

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

static void add_campaigns(struct page *page, const struct history_rows *rows)
{
    static const char *const head[] = {"campaign", "started",  "status",   "nodes",
                                       "faults",   "warnings", "rerun of", "label"};
    struct strings cells = {0};

    for (size_t i = 0; i < COUNT_OF(head); i++)
        strings_add(&cells, head[i]);
    for (size_t i = 0; i < rows->campaign_count; i++) {
        const struct campaign_row *row = &rows->campaigns[i];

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
static int write_text(struct db *db, const struct history_filter *filter,
                      const struct answer *answer, FILE *out, struct error *err)
{
    bool filtered = filter->status || filter->since || filter->until || filter->label;
    struct page page = {0};

    if (answer->rows.campaign_count)
        add_campaigns(&page, &answer->rows);
    else if (answer->rows.measurement_count)
        text_add_measurements(&page, &answer->rows, true);
    else
        page_add(&page, (struct margin){0}, "No %s in %s",
                 history_is_of_measurements(filter) ? "such measurements"
                 : filtered                         ? "such campaigns"
                                                    : "campaigns",
                 db_path(db));
    add_closures(&page, &answer->closures);
    history_add_trend(&page, &answer->trend, speaks_utf8());
    page_flush(&page, out);
    return report_flush(out, err);
}

static int write_rows(const struct history_filter *filter, const struct answer *answer,
                      const struct report_style *style, FILE *out, struct error *err)
{
    const struct history_rows *rows = &answer->rows;
    const struct listing campaigns = {"campaigns", &campaign_row_schema, rows->campaigns,
                                      rows->campaign_count, .versioned = true};
    const struct listing measurements = {"measurements", &measurement_row_schema,
                                         rows->measurements, rows->measurement_count,
                                         .versioned = true};
    const struct listing both[] = {
        history_is_of_measurements(filter) ? measurements : campaigns,
        {"closures", &closure_schema, answer->closures.items, answer->closures.count},
    };
    bool one = style->format == FORMAT_CSV || answer->closures.count == 0;

    return report_listings(both, one ? 1 : COUNT_OF(both), style, out, err);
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
        return query_campaign_history(db, filter, &out->rows, err);
    if (query_measurement_history(db, filter, &out->rows, err) < 0)
        return -1;
    return text ? query_timelines(db, filter, TREND_CAMPAIGNS, &out->trend, err) : 0;
}

int history_write(struct db *db, const struct history_filter *filter,
                  const struct report_style *style, FILE *out, struct error *err)
{
    bool text = style->format == FORMAT_TEXT;
    struct answer answer = {0};
    int status = query_begin(db, err);

    if (status == 0)
        status = query_end(db, read_answer(db, filter, text, &answer, err), err);
    if (status == 0 && filter->worst)
        status = write_ranking(&answer.ranking, style, out, err);
    else if (status == 0)
        status = text ? write_text(db, filter, &answer, out, err)
                      : write_rows(filter, &answer, style, out, err);
    schema_free(&history_rows_schema, &answer.rows);
    schema_free(&timelines_schema, &answer.trend);
    schema_free(&closures_schema, &answer.closures);
    schema_free(&ranking_schema, &answer.ranking);
    return status;
}
