/* What is stored of a campaign before it runs. */
#include <stdlib.h>
#include <unistd.h>

#include "db/amend.h"
#include "db/ledger.h"
#include "db/stored.h"

int store_median(struct writer *w, const struct roster_median *median, struct error *err)
{
    return sql_run(w->db, "REPLACE INTO medians VALUES (?, coalesce(?, ''), ?, ?, ?)",
                   VALUES(INTEGER(w->campaign), TEXT(median->product), REAL(median->link_gbps),
                          REAL(median->read_gbps), REAL(median->write_gbps)),
                   err);
}

static int store_process(struct db *db, int campaign, struct error *err)
{
    char *place = sql_pid_namespace();
    int status = sql_run(db, "UPDATE campaigns SET place = ?, pid = ? WHERE id = ?",
                         VALUES(TEXT(place), INTEGER(getpid()), INTEGER(campaign)), err);

    free(place);
    return status;
}

static int store_options(struct writer *w, const struct strings *options, struct error *err)
{
    if (sql_run(w->db, "DELETE FROM options WHERE campaign = ?", VALUES(INTEGER(w->campaign)),
                err) < 0)
        return -1;
    for (size_t i = 0; i < options->count; i++)
        if (sql_run(w->db,
                    "INSERT INTO options VALUES"
                    " (?1, substr(?2, 1, instr(?2, '=') - 1), substr(?2, instr(?2, '=') + 1))",
                    VALUES(INTEGER(w->campaign), TEXT(options->items[i])), err) < 0)
            return -1;
    return 0;
}

static int store_settings(struct writer *w, const struct stored_settings *settings,
                          struct error *err)
{
    if (sql_run(w->db, "DELETE FROM settings WHERE campaign = ?", VALUES(INTEGER(w->campaign)),
                err) < 0)
        return -1;
    for (size_t i = 0; i < settings->count; i++) {
        const struct stored_setting *setting = &settings->items[i];

        if (sql_run(w->db, "INSERT INTO settings VALUES (?, ?, ?, ?)",
                    VALUES(INTEGER(w->campaign), TEXT(setting->name), TEXT(setting->json),
                           INTEGER(setting->bears_on_figures)),
                    err) < 0)
            return -1;
    }
    return 0;
}

static int store_nodes(struct writer *w, const struct roster *roster, struct error *err)
{
    free(w->nodes);
    w->node_count = roster->node_count;
    w->nodes = xcalloc(w->node_count, sizeof *w->nodes);
    if (sql_run(w->db, "DELETE FROM nodes WHERE campaign = ?", VALUES(INTEGER(w->campaign)), err) <
        0)
        return -1;
    for (size_t i = 0; i < w->node_count; i++) {
        const struct roster_node *node = &roster->nodes[i];

        if (insert(w,
                   "INSERT INTO nodes (campaign, name, host, user, port, switch_group, spare,"
                   " display_name, shape, partner, provided, image_id)"
                   " VALUES (?, ?, ?, ?, nullif(?, 0), ?, ?, ?, ?, ?, ?, ?)",
                   VALUES(INTEGER(w->campaign), TEXT(node->id), TEXT(node->host), TEXT(node->user),
                          INTEGER(node->port), TEXT(node->group), INTEGER(node->spare),
                          TEXT(node->name), TEXT(node->shape), INTEGER(node->partner),
                          INTEGER(node->provided), TEXT(node->image)),
                   &w->nodes[i].id, err) < 0)
            return -1;
    }
    return 0;
}

static int store_heritage(struct writer *w, const struct roster *roster, struct error *err)
{
    for (size_t i = 0; i < roster->median_count; i++)
        if (store_median(w, &roster->medians[i], err) < 0)
            return -1;
    for (size_t i = 0; i < roster->pair_count; i++)
        if (sql_run(w->db, "INSERT INTO owed_pairs VALUES (?, ?, ?)",
                    VALUES(INTEGER(w->campaign), INTEGER(node_id(w, roster->pairs[i].a)),
                           INTEGER(node_id(w, roster->pairs[i].b))),
                    err) < 0)
            return -1;
    return 0;
}

/* A rerun starts with every question open, which is how it stays if it is killed. */
static int store_rerun(struct writer *w, const struct campaign_start *start, struct error *err)
{
    char *passed_on = start->passed_on ? stored_strings(start->passed_on) : NULL;
    int status = sql_run(w->db, "UPDATE campaigns SET passed_on = ? WHERE id = ?",
                         VALUES(TEXT(passed_on), INTEGER(w->campaign)), err);

    free(passed_on);
    if (status < 0 || amend_forget_followups(w->db, (int)w->campaign, err) < 0)
        return -1;
    return sql_run(
        w->db,
        "INSERT INTO followups (campaign, origin, severity, kind, node, hca, peer, message)"
        " SELECT ?1, campaign, severity, kind, node, hca, peer, message"
        " FROM tracked_findings WHERE id IN (SELECT finding FROM parts WHERE state = 'open'"
        " AND node IN (SELECT name FROM nodes WHERE campaign = ?1)) ORDER BY id",
        VALUES(INTEGER(w->campaign)), err);
}

static int store_start(struct writer *w, const struct campaign_start *start, struct error *err)
{
    if (w->campaign == UNKNOWN &&
        insert(w, "INSERT INTO campaigns (parent, label, next_survey, version) VALUES (?, ?, ?, ?)",
               VALUES(INTEGER(start->parent), TEXT(start->label),
                      INTEGER(start->roster->next_survey), TEXT(RAILCHECK_VERSION)),
               &w->campaign, err) < 0)
        return -1;
    if (store_process(w->db, (int)w->campaign, err) < 0 ||
        store_options(w, start->options, err) < 0 || store_settings(w, &start->settings, err) < 0 ||
        store_nodes(w, start->roster, err) < 0)
        return -1;
    if (start->parent != UNKNOWN && store_rerun(w, start, err) < 0)
        return -1;
    return store_heritage(w, start->roster, err);
}

int writer_restart(struct writer *writer, const struct campaign_start *start, struct error *err)
{
    if (sql_run(writer->db, "BEGIN IMMEDIATE", NULL, err) < 0)
        return -1;
    return sql_end_transaction(writer->db, store_start(writer, start, err), err);
}

int writer_create(struct db *db, const struct campaign_start *start, struct writer **out,
                  struct error *err)
{
    struct writer *w = xcalloc(1, sizeof *w);

    w->db = db;
    w->campaign = UNKNOWN;
    if (writer_restart(w, start, err) < 0) {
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
