/* Each HCA against the median of its like: the same shape, model and link rate. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "db/query_figures.h"
#include "db/sql.h"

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

static int compare_likes(const struct rating *a, const struct rating *b)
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
    int order = compare_likes(a, b);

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
static int raise_median(struct db *db, int rerun, const struct rating *like, double *median,
                        struct error *err)
{
    struct card_row *kept = NULL;
    size_t count = 0;
    int status = sql_rows(
        db,
        "SELECT CASE ? WHEN 'read' THEN read_gbps ELSE write_gbps END AS gbps"
        " FROM medians WHERE campaign = ? AND product = coalesce(?, '')"
        " AND link_gbps = ?",
        VALUES(TEXT(like->test), INTEGER(rerun), TEXT(like->node->product), REAL(link_gbps(like))),
        &card_row_schema, &kept, &count, err);

    if (count)
        *median = fmax(*median, kept->gbps);
    free(kept);
    return status;
}

static int set_medians(struct db *db, const struct campaign_row *campaign, struct rating *ratings,
                       size_t count, struct error *err)
{
    array_sort(ratings, count, sizeof *ratings, compare_figures);
    for (size_t first = 0, end = 0; first < count; first = end) {
        double median;

        while (end < count && compare_likes(&ratings[first], &ratings[end]) == 0)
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

int query_ratios(struct db *db, struct campaign_rows *rows, const struct card_figures *cards,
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
