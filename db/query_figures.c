/* One pass over the table, summed here: grouping in SQL would sort every row. */
#include "db/query_figures.h"

#include <math.h>
#include <stdlib.h>

#include "db/query_columns.h"

struct tally {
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
    struct tally *tally = into;

    if (tally->numbered < tally->card_count)
        tally->cards[tally->numbered++].id = sqlite3_column_int64(statement, 0);
}

static int compare_ids(const void *x, const void *y)
{
    int64_t a = ((const struct card_figures *)x)->id, b = ((const struct card_figures *)y)->id;

    return (a > b) - (a < b);
}

static int list_cards(struct db *db, struct tally *tally, struct error *err)
{
    struct campaign_rows *rows = tally->rows;
    int status;

    for (size_t n = 0; n < rows->node_count; n++)
        for (size_t i = 0; i < rows->nodes[n].hca_count; i++)
            *APPEND(tally->cards, tally->card_count) =
                (struct card_figures){UNKNOWN,
                                      &rows->nodes[n],
                                      &rows->nodes[n].hcas[i],
                                      {{NAN, NAN}, {NAN, NAN}},
                                      {{NAN, NAN}, {NAN, NAN}}};
    status = sql_each(db,
                      "SELECT h.id FROM nodes n JOIN hcas h ON h.node = n.id"
                      " WHERE n.campaign = ? AND NOT n.spare ORDER BY n.id, h.id",
                      VALUES(INTEGER(rows->campaign.id)), take_id, tally, err);
    array_sort(tally->cards, tally->card_count, sizeof *tally->cards, compare_ids);
    return status;
}

static struct card_figures *find_card(const struct tally *tally, sqlite3_stmt *row, int column)
{
    struct card_figures key = {sqlite3_column_int64(row, column)};

    return tally->cards ? bsearch(&key, tally->cards, tally->card_count, sizeof key, compare_ids)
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
    sum->failed += sqlite3_column_int(row, FAILED);
    if (!sqlite3_column_int(row, PASSED))
        return;
    sum->passed++;
    sum->least_gbps = fmin(sum->least_gbps, gbps);
    sum->most_gbps = fmax(sum->most_gbps, gbps);
    sum->most_latency_us = fmax(sum->most_latency_us, query_real(row, LATENCY_US));
}

static void keep_best(double *best, double gbps)
{
    *best = fmax(*best, gbps);
}

static void take_measurement(sqlite3_stmt *row, void *into)
{
    struct tally *tally = into;
    const char *check = query_text(row, CHECK), *test = query_text(row, TEST);
    bool rdma = text_equal(check, "rdma"), write = text_equal(test, "write");
    size_t rated = write ? RATED_WRITE : RATED_READ;
    struct card_figures *ends[2] = {rdma ? find_card(tally, row, FROM_HCA) : NULL,
                                    rdma ? find_card(tally, row, TO_HCA) : NULL};
    /* read-cold counts the time to connect, so it says nothing about the rail's bandwidth. */
    double gbps = text_equal(test, "read-cold") ? NAN : query_real(row, GBPS);

    add_to_summary(find_summary(tally->rows, check, ends[0] ? ends[0]->hca->rail : NULL), row,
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

int query_figures(struct db *db, struct campaign_rows *rows, struct error *err)
{
    struct tally tally = {rows};
    int status = list_cards(db, &tally, err);

    if (status == 0)
        status = sql_each(db,
                          "SELECT m.\"check\", m.test, m.status = 'pass', m.status = 'fail',"
                          " m.gbps, m.latency_us, m.from_hca, m.to_hca, m.from_node = m.to_node,"
                          " p.alone FROM pairs p CROSS JOIN attempts t ON t.pair = p.id"
                          " CROSS JOIN measurements m ON m.attempt = t.id WHERE p.campaign = ?",
                          VALUES(INTEGER(rows->campaign.id)), take_measurement, &tally, err);
    array_sort(rows->summary, rows->summary_count, sizeof *rows->summary, compare_summaries);
    for (size_t i = 0; i < tally.card_count; i++)
        set_share(&tally.cards[i]);
    if (status == 0)
        status = query_ratios(db, rows, tally.cards, tally.card_count, err);
    free(tally.cards);
    return status;
}
