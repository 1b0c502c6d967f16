#include "db/query_cards.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "db/sql.h"

enum {
    SLOWEST_KEPT = 10
};

/* One test of one HCA. */
struct rating {
    struct card_row *card;
    const struct node_row *node;
    struct hca_row *hca;
};

/* The best figure of each HCA in each test, as the sender or as the receiver. */
#define BEST_AS(end)                                                                               \
    "SELECT " end "_node AS node, " end "_hca AS hca, test, max(gbps) AS gbps FROM v_measurements" \
    " WHERE campaign = ?1 AND \"check\" = 'rdma' AND test IN ('read', 'write') AND gbps > 0"       \
    " AND from_node != to_node GROUP BY 1, 2, 3"

/* In the order of the nodes. */
static int read_cards(struct db *db, int campaign, struct card_row **cards, size_t *count,
                      struct error *err)
{
    return sql_rows(
        db,
        "SELECT b.node, hca, test, min(gbps) AS gbps"
        " FROM (" BEST_AS("from") " UNION ALL " BEST_AS(
            "to") ") b"
                  " CROSS JOIN nodes n ON n.campaign = ?1 AND n.name = b.node AND NOT n.spare"
                  " GROUP BY n.id, hca, test ORDER BY n.id, hca, test",
        VALUES(INTEGER(campaign)), &card_row_schema, cards, count, err);
}

static struct rating *find_hcas(struct campaign_rows *rows, struct card_row *cards,
                                size_t card_count, size_t *count)
{
    struct rating *ratings = NULL;
    size_t at = 0;

    for (size_t n = 0; n < rows->node_count; n++) {
        struct node_row *node = &rows->nodes[n];

        for (; at < card_count && text_equal(cards[at].node, node->id); at++)
            for (size_t i = 0; i < node->hca_count; i++)
                if (text_equal(node->hcas[i].label, cards[at].hca))
                    *APPEND(ratings, *count) = (struct rating){&cards[at], node, &node->hcas[i]};
    }
    return ratings;
}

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
    return order ? order : strcmp(a->card->test, b->card->test);
}

static int compare_figures(const void *x, const void *y)
{
    const struct rating *a = x, *b = y;
    int order = compare_likes(a, b);

    return order ? order : compare_reals(a->card->gbps, b->card->gbps);
}

static int compare_ratios(const void *x, const void *y)
{
    const struct card_row *a = ((const struct rating *)x)->card;
    const struct card_row *b = ((const struct rating *)y)->card;
    int order = compare_reals(a->ratio, b->ratio);

    return order ? order : (a > b) - (a < b);
}

/* A rerun has few nodes, and those the doubtful ones, so it keeps the median of its parent. */
static int raise_median(struct db *db, int rerun, const struct rating *like, double *median,
                        struct error *err)
{
    struct card_row *kept = NULL;
    size_t count = 0;
    int status = sql_rows(db,
                          "SELECT CASE ? WHEN 'read' THEN read_gbps ELSE write_gbps END AS gbps"
                          " FROM medians WHERE campaign = ? AND product = coalesce(?, '')"
                          " AND link_gbps = ?",
                          VALUES(TEXT(like->card->test), INTEGER(rerun), TEXT(like->node->product),
                                 REAL(link_gbps(like))),
                          &card_row_schema, &kept, &count, err);

    if (count)
        *median = fmax(*median, kept->gbps);
    free(kept);
    return status;
}

static int set_ratios(struct db *db, const struct campaign_row *campaign, struct rating *ratings,
                      size_t count, struct error *err)
{
    array_sort(ratings, count, sizeof *ratings, compare_figures);
    for (size_t first = 0, end = 0; first < count; first = end) {
        double median;

        while (end < count && compare_likes(&ratings[first], &ratings[end]) == 0)
            end++;
        median = ratings[(first + end) / 2].card->gbps;
        if (campaign->parent != UNKNOWN &&
            raise_median(db, campaign->id, &ratings[first], &median, err) < 0)
            return -1;
        for (size_t i = first; i < end; i++) {
            ratings[i].card->median_gbps = median;
            ratings[i].card->ratio = ratings[i].card->gbps / median;
        }
    }
    return 0;
}

static void keep_lowest(struct campaign_rows *rows, struct rating *ratings, size_t count)
{
    array_sort(ratings, count, sizeof *ratings, compare_ratios);
    for (size_t i = 0; i < count; i++) {
        struct card_row *card = ratings[i].card;
        struct hca_row *hca = ratings[i].hca;

        if (!isnan(hca->ratio))
            continue;
        hca->measured_gbps = card->gbps;
        hca->median_gbps = card->median_gbps;
        hca->ratio = card->ratio;
        if (rows->slowest_count < SLOWEST_KEPT && !ratings[i].node->partner) {
            *APPEND(rows->slowest, rows->slowest_count) = *card;
            schema_init(&card_row_schema, card);
        }
    }
}

int query_rate_cards(struct db *db, struct campaign_rows *rows, struct error *err)
{
    struct card_row *cards = NULL;
    size_t card_count = 0, count = 0;
    int status = read_cards(db, rows->campaign.id, &cards, &card_count, err);
    struct rating *ratings = find_hcas(rows, cards, card_count, &count);

    if (status == 0)
        status = set_ratios(db, &rows->campaign, ratings, count, err);
    if (status == 0)
        keep_lowest(rows, ratings, count);
    for (size_t i = 0; i < card_count; i++)
        schema_free(&card_row_schema, &cards[i]);
    free(cards);
    free(ratings);
    return status;
}
