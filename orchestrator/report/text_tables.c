#include <math.h>
#include <stdlib.h>

#include "common/hostlist.h"
#include "common/number_text.h"
#include "report/text.h"

enum {
    SUMMARY_RAILS = 8, /* with more, the rails are folded into those with failures and the rest */
    RAIL_NAMES_WIDTH = 40,
    RAIL_COLUMN = 42, /* what the other columns leave of a line */
};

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

void text_add_summary(struct page *page, const struct campaign_rows *rows, enum text_rails detail)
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

void text_add_measurements(struct page *page, const struct history_rows *rows, bool dated)
{
    static const char *const head[] = {"time", "campaign", "attempt", "test", "from",
                                       "to",   "status",   "Gb/s",    "us",   "error"};
    size_t first = dated ? 0 : 2;
    struct strings cells = {0};

    add_cells(&cells, head + first, COUNT_OF(head) - first);
    for (size_t i = 0; i < rows->measurement_count; i++) {
        const struct measurement_row *row = &rows->measurements[i];

        if (dated) {
            strings_add(&cells, row->time);
            strings_addf(&cells, "%d", row->campaign);
        }
        strings_addf(&cells, "%d", row->attempt);
        strings_addf(&cells, "%s %s", row->check, row->test);
        add_place(&cells, row->from, row->from_hca, row->from_address);
        add_place(&cells, row->to, row->to_hca, row->to_address);
        strings_add(&cells, measurement_status_names[row->status]);
        add_figure(&cells, row->gbps);
        add_figure(&cells, row->latency_us);
        strings_add(&cells, row->error ? row->error : "");
    }
    page_add_table(page, &cells, COUNT_OF(head) - first);
}
