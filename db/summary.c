#include "db/summary.h"

#include "db/sql.h"
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    RATED_READ,
    RATED_WRITE,
    RATED_COUNT
};

/* One HCA's best figure in each test, as the sender and as the receiver; NAN for none. */
struct card_figures {
    int64_t id;
    const struct node_row *node;
    struct hca_row *hca;
    double best_gbps[RATED_COUNT][2];
    double loaded_gbps[RATED_COUNT][2]; /* the same without the pairs that ran it alone */
};

enum {
    SLOWEST_KEPT = 10
};

/* One test of one HCA, in its slower direction. */
struct rating {
    const struct node_row *node;
    struct hca_row *hca;
    const char *test;
    double gbps;
    double median_gbps;
};

static int compare_reals(double a, double b)
{
    return (a > b) - (a < b);
}

static double link_gbps(const struct rating *rating)
{
    return isnan(rating->hca->gbps) ? 0 : rating->hca->gbps;
}

static int compare_classes(const struct rating *a, const struct rating *b)
{
    int order = rows_compare_text(a->node->shape, b->node->shape);

    if (!order)
        order = rows_compare_text(a->node->product, b->node->product);
    if (!order)
        order = compare_reals(link_gbps(a), link_gbps(b));
    return order ? order : strcmp(a->test, b->test);
}

static int compare_figures(const void *x, const void *y)
{
    const struct rating *a = x, *b = y;
    int order = compare_classes(a, b);

    return order ? order : compare_reals(a->gbps, b->gbps);
}

/* Equal ones keep the order of the inventory. */
static int compare_ratios(const void *x, const void *y)
{
    const struct rating *a = x, *b = y;
    int order = compare_reals(a->gbps / a->median_gbps, b->gbps / b->median_gbps);

    if (!order)
        order = (a->node > b->node) - (a->node < b->node);
    if (!order)
        order = (a->hca > b->hca) - (a->hca < b->hca);
    return order ? order : strcmp(a->test, b->test);
}

/* A rerun has few nodes, and those the doubtful ones, so it keeps the median of its parent. */
static int raise_median(struct db *db, int rerun, const struct rating *rating, double *median,
                        struct error *err)
{
    struct card_row kept = {.gbps = NAN};
    int status = sql_row(db,
                         "SELECT CASE ? WHEN 'read' THEN read_gbps ELSE write_gbps END AS gbps"
                         " FROM medians WHERE campaign = ? AND model = ? AND link_gbps = ?",
                         VALUES(TEXT(rating->test), INTEGER(rerun), TEXT(rows_model(rating->node)),
                                REAL(link_gbps(rating))),
                         &card_row_schema, &kept, err);

    *median = fmax(*median, kept.gbps);
    return status;
}

static int set_medians(struct db *db, const struct campaign_row *campaign, struct rating *ratings,
                       size_t count, struct error *err)
{
    array_sort(ratings, count, sizeof *ratings, compare_figures);
    for (size_t first = 0, end = 0; first < count; first = end) {
        double median;

        while (end < count && compare_classes(&ratings[first], &ratings[end]) == 0)
            end++;
        median = ratings[(first + end) / 2].gbps;
        if (campaign->parent != UNKNOWN &&
            raise_median(db, campaign->id, &ratings[first], &median, err) < 0)
            return -1;
        for (size_t i = first; i < end; i++)
            ratings[i].median_gbps = median;
    }
    return 0;
}

static void keep_lowest(struct campaign_rows *rows, struct rating *ratings, size_t count)
{
    array_sort(ratings, count, sizeof *ratings, compare_ratios);
    for (size_t i = 0; i < count; i++) {
        const struct rating *r = &ratings[i];

        if (!isnan(r->hca->ratio))
            continue;
        r->hca->measured_gbps = r->gbps;
        r->hca->median_gbps = r->median_gbps;
        r->hca->ratio = r->gbps / r->median_gbps;
        if (rows->slowest_count < SLOWEST_KEPT && !r->node->partner)
            *APPEND(rows->slowest, rows->slowest_count) = (struct card_row){
                xstrdup(r->node->id), xstrdup(r->hca->label), xstrdup(r->test), r->gbps,
                r->median_gbps,       r->hca->ratio};
    }
}

static int set_ratios(struct db *db, struct campaign_rows *rows, const struct card_figures *cards,
                      size_t count, struct error *err)
{
    static const char *const tests[RATED_COUNT] = {[RATED_READ] = "read", [RATED_WRITE] = "write"};
    struct rating *ratings = NULL;
    size_t rating_count = 0;
    int status;

    for (size_t i = 0; i < count; i++) {
        for (size_t test = 0; test < RATED_COUNT; test++) {
            double gbps = fmin(cards[i].best_gbps[test][0], cards[i].best_gbps[test][1]);

            if (isfinite(gbps))
                *APPEND(ratings, rating_count) =
                    (struct rating){cards[i].node, cards[i].hca, tests[test], gbps};
        }
    }
    status = set_medians(db, &rows->campaign, ratings, rating_count, err);
    if (status == 0)
        keep_lowest(rows, ratings, rating_count);
    free(ratings);
    return status;
}

struct totals {
    struct campaign_rows *rows;
    struct card_figures *cards;
    size_t card_count;
    size_t numbered;
};

/* The columns of the pass. */
enum {
    CHECK,
    TEST,
    PASSED,
    FAILED,
    GBPS,
    LATENCY_US,
    FROM_HCA,
    TO_HCA,
    LOOPED_BACK,
    ALONE,
};

static void take_id(sqlite3_stmt *statement, void *into)
{
    struct totals *totals = into;

    if (totals->numbered < totals->card_count)
        totals->cards[totals->numbered++].id = sqlite3_column_int64(statement, 0);
}

static int compare_ids(const void *x, const void *y)
{
    int64_t a = ((const struct card_figures *)x)->id, b = ((const struct card_figures *)y)->id;

    return (a > b) - (a < b);
}

static int list_cards(struct db *db, struct totals *totals, struct error *err)
{
    struct campaign_rows *rows = totals->rows;
    int status;

    for (size_t n = 0; n < rows->node_count; n++)
        for (size_t i = 0; i < rows->nodes[n].hca_count; i++)
            *APPEND(totals->cards, totals->card_count) =
                (struct card_figures){UNKNOWN,
                                      &rows->nodes[n],
                                      &rows->nodes[n].hcas[i],
                                      {{NAN, NAN}, {NAN, NAN}},
                                      {{NAN, NAN}, {NAN, NAN}}};
    status = sql_each(db,
                      "SELECT h.id FROM nodes n JOIN hcas h ON h.node = n.id"
                      " WHERE n.campaign = ? AND NOT n.spare ORDER BY n.id, h.id",
                      VALUES(INTEGER(rows->campaign.id)), take_id, totals, err);
    array_sort(totals->cards, totals->card_count, sizeof *totals->cards, compare_ids);
    return status;
}

static struct card_figures *find_card(const struct totals *totals, sqlite3_stmt *row, int column)
{
    struct card_figures key = {sqlite3_column_int64(row, column)};

    return totals->cards ? bsearch(&key, totals->cards, totals->card_count, sizeof key, compare_ids)
                         : NULL;
}

static struct summary_row *find_summary(struct campaign_rows *rows, const char *check,
                                        const char *rail)
{
    struct summary_row *row;

    for (size_t i = 0; i < rows->summary_count; i++)
        if (text_equal(rows->summary[i].rail, rail) && text_equal(rows->summary[i].check, check))
            return &rows->summary[i];
    row = APPEND(rows->summary, rows->summary_count);
    *row = (struct summary_row){xstrdup(check), xstrdup(rail), 0, 0, NAN, NAN, NAN};
    return row;
}

static void add_to_summary(struct summary_row *sum, sqlite3_stmt *row, double gbps)
{
    bool passed = sqlite3_column_int(row, PASSED), failed = sqlite3_column_int(row, FAILED);

    sum->failed += failed;
    if (passed || failed)
        sum->most_latency_us = fmax(sum->most_latency_us, sql_real(row, LATENCY_US));
    if (!passed)
        return;
    sum->passed++;
    sum->least_gbps = fmin(sum->least_gbps, gbps);
    sum->most_gbps = fmax(sum->most_gbps, gbps);
}

static void keep_best(double *best, double gbps)
{
    *best = fmax(*best, gbps);
}

static void take_measurement(sqlite3_stmt *row, void *into)
{
    struct totals *totals = into;
    const char *check = sql_text(row, CHECK), *test = sql_text(row, TEST);
    bool rdma = text_equal(check, "rdma"), write = text_equal(test, "write");
    size_t rated = write ? RATED_WRITE : RATED_READ;
    struct card_figures *ends[2] = {rdma ? find_card(totals, row, FROM_HCA) : NULL,
                                    rdma ? find_card(totals, row, TO_HCA) : NULL};
    /* read-cold counts the time to connect, so it says nothing about the rail's bandwidth. */
    double gbps = text_equal(test, "read-cold") ? NAN : sql_real(row, GBPS);

    add_to_summary(find_summary(totals->rows, check, ends[0] ? ends[0]->hca->rail : NULL), row,
                   gbps);
    if (!(gbps > 0) || !(write || text_equal(test, "read")) || sqlite3_column_int(row, LOOPED_BACK))
        return;
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        if (!ends[i])
            continue;
        keep_best(&ends[i]->best_gbps[rated][i], gbps);
        if (!sqlite3_column_int(row, ALONE))
            keep_best(&ends[i]->loaded_gbps[rated][i], gbps);
    }
}

static void set_share(const struct card_figures *card)
{
    struct hca_row *hca = card->hca;

    for (size_t test = 0; test < RATED_COUNT; test++)
        hca->reached_gbps =
            fmin(hca->reached_gbps, fmin(card->loaded_gbps[test][0], card->loaded_gbps[test][1]));
    if (hca->ceiling_gbps > 0)
        hca->share = hca->reached_gbps / hca->ceiling_gbps;
}

static int compare_summaries(const void *x, const void *y)
{
    const struct summary_row *a = x, *b = y;
    int order = names_find(check_names, a->check) - names_find(check_names, b->check);

    return order ? order : text_compare_natural(a->rail ? a->rail : "", b->rail ? b->rail : "");
}

int summary_fill(struct db *db, struct campaign_rows *rows, struct error *err)
{
    struct totals totals = {rows};
    int status = list_cards(db, &totals, err);

    if (status == 0)
        status = sql_each(db,
                          "SELECT m.\"check\", m.test, m.status = 'pass', m.status = 'fail',"
                          " m.gbps, m.latency_us, m.from_hca, m.to_hca, m.from_node = m.to_node,"
                          " p.alone FROM pairs p CROSS JOIN attempts t ON t.pair = p.id"
                          " CROSS JOIN measurements m ON m.attempt = t.id WHERE p.campaign = ?",
                          VALUES(INTEGER(rows->campaign.id)), take_measurement, &totals, err);
    array_sort(rows->summary, rows->summary_count, sizeof *rows->summary, compare_summaries);
    for (size_t i = 0; i < totals.card_count; i++)
        set_share(&totals.cards[i]);
    if (status == 0)
        status = set_ratios(db, rows, totals.cards, totals.card_count, err);
    free(totals.cards);
    return status;
}
