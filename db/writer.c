#include "db/writer.h"

#include <stdlib.h>

#include "db/amend.h"
#include "db/stored.h"

char *stored_json(const json_t *json)
{
    char *text =
        json_dumps(json, JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(STORED_DIGITS));

    if (!text)
        abort();
    return text;
}

int stored_once(struct writer *w, const char *find, const char *add, const struct value *values,
                int64_t *id, struct error *err)
{
    if (sql_integer(w->db, find, values, id, err) < 0)
        return -1;
    return *id == UNKNOWN ? insert(w, add, values, id, err) : 0;
}

char *stored_strings(const struct strings *list)
{
    json_t *array = json_array();
    char *text;

    for (size_t i = 0; i < list->count; i++)
        json_array_append_new(array, json_text(list->items[i]));
    text = stored_json(array);
    json_decref(array);
    return text;
}

static int store_status(struct writer *w, const struct status_record *s, struct error *err)
{
    if (s->hca == NONE)
        return sql_run(w->db, "UPDATE nodes SET status = ?, reason = ? WHERE id = ?",
                       VALUES(TEXT(node_status_names[s->node_status]), TEXT(s->reason),
                              INTEGER(node_id(w, s->node))),
                       err);
    return sql_run(w->db, "UPDATE hcas SET status = ?, reason = ?, rail = ? WHERE id = ?",
                   VALUES(TEXT(hca_status_names[s->hca_status]), TEXT(s->reason), TEXT(s->rail),
                          INTEGER(hca_id(w, s->node, s->hca))),
                   err);
}

static int store_pair(struct writer *w, const struct pair_record *pair, struct error *err)
{
    int64_t a = node_id(w, pair->a), b = node_id(w, pair->b);

    if (insert(w,
               "INSERT INTO pairs (campaign, round, a, b, retest, alone) VALUES (?, ?, ?, ?, ?, ?)",
               VALUES(INTEGER(w->campaign), INTEGER(pair->round), INTEGER(a), INTEGER(b),
                      INTEGER(pair->retest), INTEGER(pair->alone)),
               &APPEND(w->pairs, w->pair_count)->id, err) < 0 ||
        sql_run(w->db, "UPDATE nodes SET spare = 0 WHERE id IN (?, ?) AND spare",
                VALUES(INTEGER(a), INTEGER(b)), err) < 0)
        return -1;
    return sql_run(w->db, "UPDATE campaigns SET rounds = ?1 WHERE id = ?2 AND rounds < ?1",
                   VALUES(INTEGER(pair->round), INTEGER(w->campaign)), err);
}

static int store_pair_end(struct writer *w, const struct pair_record *pair, struct error *err)
{
    return sql_run(w->db, "UPDATE pairs SET status = ?, reason = ? WHERE id = ?",
                   VALUES(TEXT(pair_status_names[pair->status]), TEXT(pair->reason),
                          INTEGER(w->pairs[pair->pair].id)),
                   err);
}

static int store_attempt(struct writer *w, const struct attempt_record *attempt, struct error *err)
{
    struct stored_pair *pair = &w->pairs[attempt->pair];
    char *rails = stored_strings(attempt->rails), *excluded = stored_strings(attempt->excluded);
    int status =
        insert(w, "INSERT INTO attempts (pair, number, rails, excluded) VALUES (?, ?, ?, ?)",
               VALUES(INTEGER(pair->id), INTEGER(attempt->number), TEXT(rails), TEXT(excluded)),
               &pair->attempt, err);

    free(rails);
    free(excluded);
    return status;
}

static int store_too_slow(struct writer *w, const struct too_slow_record *slow, struct error *err)
{
    return sql_run(w->db,
                   "UPDATE measurements SET status = 'fail', error = ? WHERE status = 'pass'"
                   " AND attempt IN (SELECT id FROM attempts WHERE pair = ?)"
                   " AND ? IN (from_hca, to_hca) AND test = ? AND gbps < ?",
                   VALUES(TEXT(slow->error), INTEGER(w->pairs[slow->pair].id),
                          INTEGER(hca_id(w, slow->node, slow->hca)), TEXT(test_name(slow->test)),
                          REAL(slow->floor_gbps)),
                   err);
}

static int store_exclusion(struct writer *w, const struct exclusion_record *x, struct error *err)
{
    return sql_run(w->db, "INSERT INTO exclusions (attempt, hca, reason) VALUES (?, ?, ?)",
                   VALUES(INTEGER(w->pairs[x->pair].attempt), INTEGER(hca_id(w, x->node, x->hca)),
                          TEXT(x->reason)),
                   err);
}

/* An exclusion that was set by name learns its card here, to follow it from now on. */
static int store_obeyed(struct writer *w, const struct obeyed_record *x, struct error *err)
{
    const struct value *values = VALUES(INTEGER(x->exclusion), INTEGER(node_id(w, x->node)),
                                        INTEGER(hca_id(w, x->node, x->hca)));

    if (sql_run(w->db,
                "INSERT INTO obeyed_exclusions (campaign, node, hca, reason, time)"
                " SELECT n.campaign, n.name, coalesce((SELECT label FROM hcas WHERE id = ?3),"
                " x.hca), x.reason, x.time FROM standing_exclusions x, nodes n"
                " WHERE x.id = ?1 AND n.id = ?2",
                values, err) < 0)
        return -1;
    return sql_run(w->db,
                   "UPDATE standing_exclusions SET (machine, guid, pci) ="
                   " (SELECT machine, known_guid, pci FROM cards WHERE id = ?3 AND node = ?2)"
                   " WHERE id = ?1 AND ?3 IS NOT NULL AND guid IS NULL AND pci IS NULL",
                   values, err);
}

int store_finding(struct db *db, struct finding_place place, const struct finding *f,
                  struct tracking tracking, struct error *err)
{
    char *evidence = stored_strings(&f->evidence);
    int status =
        sql_run(db,
                "INSERT INTO findings (campaign, verdict, severity, kind, node, hca, peer, message,"
                " evidence, advice, cause) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, nullif(?, ''))",
                VALUES(INTEGER(place.campaign), INTEGER(place.verdict),
                       TEXT(severity_names[f->severity]), TEXT(finding_kind_names[f->kind]),
                       INTEGER(place.node), TEXT(f->hca), INTEGER(place.peer), TEXT(f->message),
                       TEXT(evidence), TEXT(f->advice), TEXT(cause_names[f->cause])),
                err);

    free(evidence);
    tracking.serial = sqlite3_last_insert_rowid(db->handle);
    tracking.demand = f->demand;
    tracking.node_status = finding_node_status(f->kind, f->severity, f->harm);
    tracking.stops_port = finding_kind_rows[f->kind].stops_port;
    return status < 0 ? -1 : tracking_enter(db, &tracking, err);
}

static int store_record_of_finding(struct writer *w, const struct record *record, struct error *err)
{
    const struct finding *f = record->finding;
    struct finding_place place = {w->campaign, node_id(w, f->node), node_id(w, f->peer),
                                  record->kind == RECORD_VERDICT};
    struct tracking tracking = {.compared = w->reached};
    int status;

    for (size_t i = 0; i < f->part_count; i++)
        *APPEND(tracking.parts, tracking.part_count) = (struct tracked_part){
            node_id(w, f->parts[i].node), hca_id(w, f->parts[i].node, f->parts[i].hca)};
    status = store_finding(w->db, place, f, tracking, err);
    free(tracking.parts);
    return status;
}

static int store(struct writer *w, const struct record *record, struct error *err)
{
    switch (record->kind) {
    case RECORD_NODE:
        w->reached++;
        return store_node(w, record, err);
    case RECORD_HCA:
        return store_hca(w, &record->hca, err);
    case RECORD_CEILING:
        return store_ceiling(w, &record->ceiling, err);
    case RECORD_TOOL:
        return store_tool(w, record->tool.node, record->tool.result, err);
    case RECORD_STATUS:
        return store_status(w, &record->status, err);
    case RECORD_PAIR:
        return store_pair(w, &record->pair, err);
    case RECORD_PAIR_END:
        return store_pair_end(w, &record->pair, err);
    case RECORD_ATTEMPT:
        return store_attempt(w, &record->attempt, err);
    case RECORD_MEASUREMENT:
        return store_measurement(w, &record->measurement, err);
    case RECORD_TOO_SLOW:
        return store_too_slow(w, &record->too_slow, err);
    case RECORD_EXCLUSION:
        return store_exclusion(w, &record->exclusion, err);
    case RECORD_OBEYED:
        return store_obeyed(w, &record->obeyed, err);
    case RECORD_FINDING:
    case RECORD_VERDICT:
        return store_record_of_finding(w, record, err);
    case RECORD_VERDICTS:
        if (tracking_withdraw(w->db, w->campaign, err) < 0)
            return -1;
        return sql_run(w->db, "DELETE FROM findings WHERE campaign = ? AND verdict",
                       VALUES(INTEGER(w->campaign)), err);
    case RECORD_NOTE:
        return amend_note(w->db, (int)w->campaign, record->note, err);
    case RECORD_MEDIAN:
        return store_median(w, &record->median, err);
    case RECORD_SURVEY:
        return sql_run(w->db, "UPDATE campaigns SET next_survey = ? WHERE id = ?",
                       VALUES(INTEGER(record->next_survey), INTEGER(w->campaign)), err);
    case RECORD_END:
        return 0;
    }
    abort();
}

int writer_store(struct writer *writer, const struct record *records, size_t count,
                 struct error *err)
{
    int status = 0;

    if (count == 0)
        return 0;
    if (sql_run(writer->db, "BEGIN IMMEDIATE", NULL, err) < 0)
        return -1;
    for (size_t i = 0; status == 0 && i < count; i++)
        status = store(writer, &records[i], err);
    return sql_end_transaction(writer->db, status, err);
}
