#include "db/writer.h"

#include <stdlib.h>
#include <unistd.h>

#include "common/json_print.h"
#include "db/facts.h"
#include "db/measurements.h"
#include "db/open_findings.h"

enum {
    WAITING_BYTES_MAX = 1 << 20,
    TICK_WAIT_MS = 50, /* for a reader or another campaign that is about to let go */
};

/* The rows behind the campaign's own numbering, most of them as placeholders of `batch`. */
struct writer {
    struct db *db;
    struct batch batch;
    enum {
        WRITER_IDLE,
        WRITER_WRITING, /* a transaction is open */
        WRITER_KEPT_OUT /* another program has the file, and is not asked before the next tick */
    } state;
    int64_t campaign;
    struct stored_node {
        int64_t id;
        struct stored_hca *hcas;
        size_t hca_count;
        int64_t tool_count;
        bool spare;
    } * nodes;
    size_t node_count;
    struct stored_pair {
        int64_t id;
        int64_t attempt; /* the latest */
    } * pairs;
    size_t pair_count;
    int rounds;
    int64_t reached; /* nodes */
    int64_t now_s;   /* when the records at hand came */
};

static int64_t node_id(const struct writer *w, size_t node)
{
    return node == NONE ? UNKNOWN : w->nodes[node].id;
}

static int64_t hca_id(const struct writer *w, size_t node, size_t hca)
{
    return hca == NONE ? UNKNOWN : w->nodes[node].hcas[hca].id;
}

static void add_hca(struct writer *w, const struct hca_record *hca)
{
    struct stored_node *node = &w->nodes[hca->node];
    int64_t id = batch_insert(
        &w->batch,
        "INSERT INTO hcas (node, name, port, label, guid, pci, firmware, state,"
        " link_layer, gbps) VALUES (?, ?, ?, ?, ?, ?, ?, nullif(?, ''), nullif(?, ''), ?)",
        VALUES(INTEGER(node->id), TEXT(hca->card->name), INTEGER(hca->port->port), TEXT(hca->label),
               TEXT(hca->card->node_guid), TEXT(hca->card->pci), TEXT(hca->card->firmware),
               TEXT(port_state_names[hca->port->state]),
               TEXT(link_layer_names[hca->port->link_layer]), REAL(hca->port->gbps)));

    APPEND(node->hcas, node->hca_count)->id = id;
    open_findings_follow_card(&w->batch, id, hca->card->node_guid, hca->port->port);
}

static void add_ceiling(struct writer *w, const struct ceiling_record *ceiling)
{
    int64_t id = batch_share(
        &w->batch, "SELECT id FROM ceilings WHERE gbps IS ? AND set_by IS ? AND floor_gbps IS ?",
        "INSERT INTO ceilings (gbps, set_by, floor_gbps) VALUES (?, ?, ?)",
        VALUES(REAL(ceiling->gbps), TEXT(ceiling->limit), REAL(ceiling->floor_gbps)));

    batch_add(&w->batch, "UPDATE hcas SET ceiling = ? WHERE id = ?",
              VALUES(INTEGER(id), INTEGER(hca_id(w, ceiling->node, ceiling->hca))));
}

static void add_status(struct writer *w, const struct status_record *s)
{
    if (s->hca == NONE)
        batch_add(&w->batch,
                  "UPDATE nodes SET status = ?, reason = ?, unjudged_fault = ?, unreadable = ?"
                  " WHERE id = ?",
                  VALUES(TEXT(node_status_names[s->node_status]), TEXT(s->reason),
                         INTEGER(s->unjudged_fault), INTEGER(s->unreadable),
                         INTEGER(node_id(w, s->node))));
    else
        batch_add(&w->batch, "UPDATE hcas SET status = ?, reason = ?, rail = ? WHERE id = ?",
                  VALUES(TEXT(hca_status_names[s->hca_status]), TEXT(s->reason), TEXT(s->rail),
                         INTEGER(hca_id(w, s->node, s->hca))));
}

static void add_pair(struct writer *w, const struct pair_record *pair)
{
    struct stored_node *const nodes[] = {&w->nodes[pair->a], &w->nodes[pair->b]};

    APPEND(w->pairs, w->pair_count)->id = batch_insert(
        &w->batch,
        "INSERT INTO pairs (campaign, round, a, b, retest, alone) VALUES (?, ?, ?, ?, ?, ?)",
        VALUES(INTEGER(w->campaign), INTEGER(pair->round), INTEGER(nodes[0]->id),
               INTEGER(nodes[1]->id), INTEGER(pair->retest), INTEGER(pair->alone)));
    for (size_t i = 0; i < COUNT_OF(nodes); i++) {
        if (nodes[i]->spare)
            batch_add(&w->batch, "UPDATE nodes SET spare = 0 WHERE id = ?",
                      VALUES(INTEGER(nodes[i]->id)));
        nodes[i]->spare = false;
    }
    if (pair->round > w->rounds) {
        w->rounds = pair->round;
        batch_add(&w->batch, "UPDATE campaigns SET rounds = ? WHERE id = ?",
                  VALUES(INTEGER(w->rounds), INTEGER(w->campaign)));
    }
}

static void add_pair_end(struct writer *w, const struct pair_record *pair)
{
    batch_add(&w->batch, "UPDATE pairs SET status = ?, reason = ? WHERE id = ?",
              VALUES(TEXT(pair_status_names[pair->status]), TEXT(pair->reason),
                     INTEGER(w->pairs[pair->pair].id)));
}

static void add_attempt(struct writer *w, const struct attempt_record *attempt)
{
    struct stored_pair *pair = &w->pairs[attempt->pair];
    struct buffer rails = {0}, excluded = {0};

    json_print_strings(attempt->rails, &rails);
    json_print_strings(attempt->excluded, &excluded);
    pair->attempt = batch_insert(
        &w->batch, "INSERT INTO attempts (pair, number, rails, excluded) VALUES (?, ?, ?, ?)",
        VALUES(INTEGER(pair->id), INTEGER(attempt->number), TEXT(rails.data), TEXT(excluded.data)));
    buffer_free(&rails);
    buffer_free(&excluded);
}

static void add_measurement(struct writer *w, const struct measurement_record *m)
{
    struct measurement_place place = {w->pairs[m->pair].attempt, .time_s = w->now_s};

    for (int side = 0; side < 2; side++) {
        place.nodes[side] = node_id(w, m->node[side]);
        if (m->hca[side] != NONE)
            place.hcas[side] = &w->nodes[m->node[side]].hcas[m->hca[side]];
    }
    measurement_store(&w->batch, &place, m);
}

static void add_regrade(struct writer *w, const struct regrade_record *r)
{
    const struct value *values =
        VALUES(TEXT(r->error), INTEGER(w->pairs[r->pair].id), INTEGER(hca_id(w, r->node, r->hca)),
               TEXT(test_name(r->test)), REAL(r->floor_gbps));

    batch_add(&w->batch,
              "UPDATE measurements SET status = CASE WHEN ?1 IS NULL THEN 'pass' ELSE 'fail' END, "
              "error = ?1"
              " WHERE status != 'skipped' AND (gbps < ?5) = (?1 IS NOT NULL)"
              " AND attempt IN (SELECT id FROM attempts WHERE pair = ?2)"
              " AND ?3 IN (from_hca, to_hca) AND test = ?4",
              values);
}

static void add_exclusion(struct writer *w, const struct exclusion_record *x)
{
    batch_add(&w->batch, "INSERT INTO exclusions (attempt, hca, reason, time) VALUES (?, ?, ?, ?)",
              VALUES(INTEGER(w->pairs[x->pair].attempt), INTEGER(hca_id(w, x->node, x->hca)),
                     TEXT(x->reason), INTEGER(w->now_s)));
}

/* An exclusion that was set by name learns its card here, to follow it from now on. */
static void add_obeyed(struct writer *w, const struct obeyed_record *x)
{
    const struct value *values = VALUES(INTEGER(x->exclusion), INTEGER(node_id(w, x->node)),
                                        INTEGER(hca_id(w, x->node, x->hca)));

    batch_add(&w->batch,
              "INSERT INTO obeyed_exclusions (campaign, node, hca, reason, time)"
              " SELECT n.campaign, n.name, coalesce((SELECT label FROM hcas WHERE id = ?3),"
              " x.hca), x.reason, x.time FROM standing_exclusions x, nodes n"
              " WHERE x.id = ?1 AND n.id = ?2",
              values);
    batch_add(&w->batch,
              "UPDATE standing_exclusions SET (machine, guid, pci) ="
              " (SELECT machine, known_guid, pci FROM cards WHERE id = ?3 AND node = ?2)"
              " WHERE id = ?1 AND ?3 IS NOT NULL AND guid IS NULL AND pci IS NULL",
              values);
}

static void add_finding(struct writer *w, const struct finding *f, bool verdict)
{
    struct finding_place place = {w->campaign, node_id(w, f->node), node_id(w, f->peer), verdict};
    struct tracking tracking = {.compared = w->reached, .time_s = w->now_s};

    for (size_t i = 0; i < f->part_count; i++)
        *APPEND(tracking.parts, tracking.part_count) = (struct tracked_part){
            node_id(w, f->parts[i].node), hca_id(w, f->parts[i].node, f->parts[i].hca)};
    open_findings_store(&w->batch, place, f, tracking);
    free(tracking.parts);
}

static void add_note(struct writer *w, const char *text)
{
    batch_add(&w->batch, "INSERT INTO notes VALUES (?, ?)",
              VALUES(INTEGER(w->campaign), TEXT(text)));
}

static void add_median(struct writer *w, const struct roster_median *median)
{
    batch_add(&w->batch, "REPLACE INTO medians VALUES (?, coalesce(?, ''), ?, ?, ?)",
              VALUES(INTEGER(w->campaign), TEXT(median->product), REAL(median->link_gbps),
                     REAL(median->read_gbps), REAL(median->write_gbps)));
}

static void add_record(struct writer *w, const struct record *record)
{
    switch (record->kind) {
    case RECORD_NODE:
        w->reached++;
        facts_store(&w->batch, node_id(w, record->node.node), record->node.address,
                    record->node.facts);
        break;
    case RECORD_HCA:
        add_hca(w, &record->hca);
        break;
    case RECORD_CEILING:
        add_ceiling(w, &record->ceiling);
        break;
    case RECORD_TOOL:
        facts_store_tool(&w->batch, node_id(w, record->tool.node),
                         w->nodes[record->tool.node].tool_count++, record->tool.result);
        break;
    case RECORD_STATUS:
        add_status(w, &record->status);
        break;
    case RECORD_PAIR:
        add_pair(w, &record->pair);
        break;
    case RECORD_PAIR_END:
        add_pair_end(w, &record->pair);
        break;
    case RECORD_ATTEMPT:
        add_attempt(w, &record->attempt);
        break;
    case RECORD_MEASUREMENT:
        add_measurement(w, &record->measurement);
        break;
    case RECORD_REGRADE:
        add_regrade(w, &record->regrade);
        break;
    case RECORD_EXCLUSION:
        add_exclusion(w, &record->exclusion);
        break;
    case RECORD_OBEYED:
        add_obeyed(w, &record->obeyed);
        break;
    case RECORD_FINDING:
    case RECORD_VERDICT:
        add_finding(w, record->finding, record->kind == RECORD_VERDICT);
        break;
    case RECORD_VERDICTS:
        open_findings_withdraw_verdicts(&w->batch, w->campaign);
        break;
    case RECORD_NOTE:
        add_note(w, record->note);
        break;
    case RECORD_MEDIAN:
        add_median(w, &record->median);
        break;
    case RECORD_SURVEY:
        batch_add(&w->batch, "UPDATE campaigns SET next_survey = ? WHERE id = ?",
                  VALUES(INTEGER(record->next_survey), INTEGER(w->campaign)));
        break;
    case RECORD_END:
        break;
    }
}

static int end_transaction(struct writer *w, int status, struct error *err)
{
    w->state = WRITER_IDLE;
    return sql_end_transaction(w->db, status, err);
}

/* Writes what waits into a transaction that stays open, unless another program has the file. */
static int write_if_free(struct writer *w, int wait_ms, struct error *err)
{
    int begun = w->state == WRITER_WRITING ? 1 : sql_try_to_write(w->db, wait_ms, err);

    w->state = begun > 0 ? WRITER_WRITING : WRITER_KEPT_OUT;
    if (begun <= 0)
        return begun;
    return batch_run(&w->batch, w->db, err) < 0 ? end_transaction(w, -1, err) : 0;
}

int writer_add(struct writer *writer, const struct record *records, size_t count, struct error *err)
{
    if (count)
        writer->now_s = sql_now_s(writer->db);
    for (size_t i = 0; i < count; i++) {
        add_record(writer, &records[i]);
        if (writer->batch.waiting.length > WAITING_BYTES_MAX && writer->state != WRITER_KEPT_OUT &&
            write_if_free(writer, 0, err) < 0)
            return -1;
    }
    return 0;
}

static bool has_unstored(const struct writer *w)
{
    return w->batch.waiting.length || w->state == WRITER_WRITING;
}

int writer_tick(struct writer *writer, struct error *err)
{
    if (has_unstored(writer) && write_if_free(writer, TICK_WAIT_MS, err) < 0)
        return -1;
    return writer->state == WRITER_WRITING ? end_transaction(writer, 0, err) : 0;
}

int writer_store(struct writer *writer, const struct record *records, size_t count,
                 struct error *err)
{
    if (writer_add(writer, records, count, err) < 0)
        return -1;
    if (!has_unstored(writer))
        return 0;
    if (writer->state != WRITER_WRITING && sql_begin_writing(writer->db, err) < 0)
        return -1;
    return end_transaction(writer, batch_run(&writer->batch, writer->db, err), err);
}

void writer_give_up(struct writer *writer, const char *why)
{
    struct error ignored; /* This process's own report has the note either way. */

    free(writer->db->given_up.why);
    writer->db->given_up = (struct given_up){writer->campaign, xstrdup(why)};
    batch_free(&writer->batch);
    add_note(writer, why);
    (void)writer_tick(writer, &ignored);
}

static void add_settings(struct writer *w, const struct campaign_start *start)
{
    const struct value *key = VALUES(INTEGER(w->campaign));
    const struct stored_settings *settings = &start->settings;

    batch_add(&w->batch, "DELETE FROM options WHERE campaign = ?", key);
    batch_add(&w->batch, "DELETE FROM settings WHERE campaign = ?", key);
    for (size_t i = 0; i < start->options->count; i++)
        batch_add(&w->batch,
                  "INSERT INTO options VALUES"
                  " (?1, substr(?2, 1, instr(?2, '=') - 1), substr(?2, instr(?2, '=') + 1))",
                  VALUES(INTEGER(w->campaign), TEXT(start->options->items[i])));
    for (size_t i = 0; i < settings->count; i++)
        batch_add(&w->batch, "INSERT INTO settings VALUES (?, ?, ?, ?)",
                  VALUES(INTEGER(w->campaign), TEXT(settings->items[i].name),
                         TEXT(settings->items[i].json),
                         INTEGER(settings->items[i].bears_on_figures)));
    batch_add(&w->batch,
              "UPDATE campaigns SET (load, typed_load) ="
              " (SELECT settings, options FROM loads WHERE campaign = ?1) WHERE id = ?1",
              key);
}

/*
 * A node starts as the machine that last had its name, and facts_store corrects this once it knows
 * the cards. Campaigns are never numbered twice, so neither are machines.
 */
static void add_nodes(struct writer *w, const struct roster *roster)
{
    free(w->nodes);
    w->node_count = roster->node_count;
    w->nodes = xcalloc(w->node_count, sizeof *w->nodes);
    batch_add(&w->batch, "DELETE FROM nodes WHERE campaign = ?", VALUES(INTEGER(w->campaign)));
    for (size_t i = 0; i < w->node_count; i++) {
        const struct roster_node *node = &roster->nodes[i];

        w->nodes[i].spare = node->spare;
        w->nodes[i].id = batch_insert(
            &w->batch,
            "INSERT INTO nodes (campaign, name, host, user, port, switch_group, spare,"
            " display_name, shape, partner, provided, leased, image_id, machine)"
            " VALUES (?, ?, ?, ?, nullif(?, 0), ?, ?, ?, ?, ?, ?, ?, ?, coalesce("
            " (SELECT machine FROM nodes WHERE name = ?2 ORDER BY campaign DESC LIMIT 1),"
            " (?1 << 32) + coalesce((SELECT max(id) FROM nodes), 0) + 1))",
            VALUES(INTEGER(w->campaign), TEXT(node->id), TEXT(node->host), TEXT(node->user),
                   INTEGER(node->port), TEXT(node->group), INTEGER(node->spare), TEXT(node->name),
                   TEXT(node->shape), INTEGER(node->partner), INTEGER(node->provided),
                   INTEGER(node->leased), TEXT(node->image)));
    }
    for (size_t i = 0; i < roster->median_count; i++)
        add_median(w, &roster->medians[i]);
    for (size_t i = 0; i < roster->pair_count; i++)
        batch_add(&w->batch, "INSERT INTO owed_pairs VALUES (?, ?, ?)",
                  VALUES(INTEGER(w->campaign), INTEGER(node_id(w, roster->pairs[i].a)),
                         INTEGER(node_id(w, roster->pairs[i].b))));
}

/* A rerun starts with every question open, which is how it stays if it is killed. */
static void add_rerun(struct writer *w, const struct campaign_start *start)
{
    const struct value *key = VALUES(INTEGER(w->campaign));
    struct buffer passed_on = {0};

    if (start->passed_on)
        json_print_strings(start->passed_on, &passed_on);
    batch_add(&w->batch, "UPDATE campaigns SET passed_on = ? WHERE id = ?",
              VALUES(TEXT(passed_on.data), INTEGER(w->campaign)));
    batch_add(&w->batch, "DELETE FROM followups WHERE campaign = ?", key);
    batch_add(&w->batch,
              "INSERT INTO followups (campaign, origin, severity, kind, node, hca, peer, message)"
              " SELECT ?1, campaign, severity, kind, node, hca, peer, message"
              " FROM tracked_findings WHERE id IN (SELECT finding FROM parts WHERE state = 'open'"
              " AND node IN (SELECT name FROM nodes WHERE campaign = ?1)) ORDER BY id",
              key);
    buffer_free(&passed_on);
}

int writer_restart(struct writer *writer, const struct campaign_start *start, struct error *err)
{
    add_settings(writer, start);
    add_nodes(writer, start->roster);
    if (start->parent != UNKNOWN)
        add_rerun(writer, start);
    return writer_store(writer, NULL, 0, err);
}

int writer_create(struct db *db, const struct campaign_start *start, struct writer **out,
                  struct error *err)
{
    struct writer *w = xcalloc(1, sizeof *w);
    char *place = sql_pid_namespace();

    w->db = db;
    w->campaign = batch_insert(
        &w->batch,
        "INSERT INTO campaigns (parent, label, next_survey, version, started, place, pid)"
        " VALUES (?, ?, ?, ?, ?, ?, ?)",
        VALUES(INTEGER(start->parent), TEXT(start->label), INTEGER(start->roster->next_survey),
               TEXT(RAILCHECK_VERSION), INTEGER(sql_now_s(db)), TEXT(place), INTEGER(getpid())));
    free(place);
    if (writer_restart(w, start, err) < 0) {
        writer_destroy(w);
        return -1;
    }
    w->campaign = batch_id(&w->batch, w->campaign);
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
    if (writer->state == WRITER_WRITING)
        end_transaction(writer, -1, NULL);
    for (size_t n = 0; n < writer->node_count; n++) {
        for (size_t i = 0; i < writer->nodes[n].hca_count; i++)
            free(writer->nodes[n].hcas[i].end);
        free(writer->nodes[n].hcas);
    }
    batch_free(&writer->batch);
    free(writer->nodes);
    free(writer->pairs);
    free(writer);
}
