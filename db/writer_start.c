/* What is stored of a campaign before it runs. */
#include <stdlib.h>

#include "db/stored.h"

int store_median(struct writer *w, const struct roster_median *median, struct error *err)
{
    return sql_run(w->db, "REPLACE INTO medians VALUES (?, coalesce(?, ''), ?, ?, ?)",
                   VALUES(INTEGER(w->campaign), TEXT(median->product), REAL(median->link_gbps),
                          REAL(median->read_gbps), REAL(median->write_gbps)),
                   err);
}

static int store_start(struct writer *w, const struct campaign_start *start, struct error *err)
{
    if (insert(w, "INSERT INTO campaigns (parent, label, next_survey, version) VALUES (?, ?, ?, ?)",
               VALUES(INTEGER(start->parent), TEXT(start->label),
                      INTEGER(start->roster->next_survey), TEXT(RAILCHECK_VERSION)),
               &w->campaign, err) < 0)
        return -1;
    for (size_t i = 0; i < start->options->count; i++)
        if (sql_run(w->db,
                    "INSERT INTO options VALUES"
                    " (?1, substr(?2, 1, instr(?2, '=') - 1), substr(?2, instr(?2, '=') + 1))",
                    VALUES(INTEGER(w->campaign), TEXT(start->options->items[i])), err) < 0)
            return -1;
    for (size_t i = 0; i < w->node_count; i++) {
        const struct roster_node *node = &start->roster->nodes[i];

        if (insert(
                w,
                "INSERT INTO nodes (campaign, name, host, user, port, switch_group, spare,"
                " display_name, shape, partner) VALUES (?, ?, ?, ?, nullif(?, 0), ?, ?, ?, ?, ?)",
                VALUES(INTEGER(w->campaign), TEXT(node->id), TEXT(node->host), TEXT(node->user),
                       INTEGER(node->port), TEXT(node->group), INTEGER(node->spare),
                       TEXT(node->name), TEXT(node->shape), INTEGER(node->partner)),
                &w->nodes[i].id, err) < 0)
            return -1;
    }
    for (size_t i = 0; i < start->roster->median_count; i++)
        if (store_median(w, &start->roster->medians[i], err) < 0)
            return -1;
    for (size_t i = 0; i < start->roster->pair_count; i++) {
        const struct roster_pair *pair = &start->roster->pairs[i];

        if (sql_run(w->db, "INSERT INTO owed_pairs VALUES (?, ?, ?)",
                    VALUES(INTEGER(w->campaign), INTEGER(node_id(w, pair->a)),
                           INTEGER(node_id(w, pair->b))),
                    err) < 0)
            return -1;
    }
    return 0;
}

int writer_create(struct db *db, const struct campaign_start *start, struct writer **out,
                  struct error *err)
{
    struct writer *w = xcalloc(1, sizeof *w);

    w->db = db;
    w->node_count = start->roster->node_count;
    w->nodes = xcalloc(w->node_count, sizeof *w->nodes);
    if (sql_run(db, "BEGIN IMMEDIATE", NULL, err) < 0 ||
        sql_end_transaction(db, store_start(w, start, err), err) < 0) {
        writer_destroy(w);
        return -1;
    }
    *out = w;
    return 0;
}

int writer_campaign(const struct writer *writer)
{
    return (int)writer->campaign;
}

void writer_destroy(struct writer *writer)
{
    if (!writer)
        return;
    for (size_t i = 0; i < writer->node_count; i++)
        free(writer->nodes[i].hcas);
    free(writer->nodes);
    free(writer->pairs);
    free(writer);
}
