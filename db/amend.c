#include "db/amend.h"

#include "db/batch.h"
#include "db/open_findings.h"

static const struct field followup_fields[] = {
    FIELD(struct followup, serial),
    FIELD(struct followup, origin),
    ENUM_FIELD(struct followup, outcome, followup_outcome_names),
    ENUM_FIELD(struct followup, severity, severity_names),
    ENUM_FIELD(struct followup, kind, finding_kind_names),
    FIELD(struct followup, node),
    FIELD(struct followup, hca),
    FIELD(struct followup, peer),
    FIELD(struct followup, message),
};
static const struct schema followup_schema = SCHEMA(struct followup, followup_fields);
const struct schema followup_shown_schema = {sizeof(struct followup), followup_fields + 2,
                                             COUNT_OF(followup_fields) - 2};

static const struct field followups_fields[] = {
    LIST_FIELD(struct followups, items, count, followup_schema),
};
const struct schema followups_schema = SCHEMA(struct followups, followups_fields);

int followups_of_findings(struct db *db, int campaign, struct followups *out, struct error *err)
{
    *out = (struct followups){0};
    return sql_rows(db,
                    "SELECT campaign AS origin, * FROM v_findings WHERE campaign = ?"
                    " ORDER BY severity, serial",
                    VALUES(INTEGER(campaign)), &followup_schema, &out->items, &out->count, err);
}

int amend_begin(struct db *db, struct error *err)
{
    return sql_begin_writing(db, err);
}

int amend_end(struct db *db, int status, struct error *err)
{
    return sql_end_transaction(db, status, err);
}

static int store_finding(struct db *db, struct finding_place place, const struct finding *finding,
                         struct tracking tracking, struct error *err)
{
    struct batch batch = {0};
    int status;

    tracking.time_s = sql_now_s(db);
    open_findings_store(&batch, place, finding, tracking);
    status = batch_run(&batch, db, err);
    batch_free(&batch);
    return status;
}

int amend_drift(struct db *db, const struct campaign_node *node, int64_t hca, int64_t peer,
                const struct finding *finding, struct error *err)
{
    struct tracking tracking = {.parts = &(struct tracked_part){node->id, hca}, 1};

    if (store_finding(db, (struct finding_place){node->campaign, node->id, peer}, finding, tracking,
                      err) < 0 ||
        sql_run(db, "UPDATE hcas SET status = 'suspect' WHERE id = ? AND status = 'good'",
                VALUES(INTEGER(hca)), err) < 0)
        return -1;
    return sql_run(db, "UPDATE nodes SET status = 'suspect' WHERE id = ? AND status = 'good'",
                   VALUES(INTEGER(node->id)), err);
}

int amend_fleet_finding(struct db *db, int campaign, const struct finding *finding,
                        struct error *err)
{
    return store_finding(db, (struct finding_place){campaign, UNKNOWN, UNKNOWN}, finding,
                         (struct tracking){0}, err);
}

int amend_forget_followups(struct db *db, int campaign, struct error *err)
{
    return sql_run(db, "DELETE FROM followups WHERE campaign = ?", VALUES(INTEGER(campaign)), err);
}

int amend_followup(struct db *db, int campaign, const struct open_finding *f,
                   enum followup_outcome outcome, struct error *err)
{
    return sql_run(db,
                   "INSERT INTO followups (campaign, origin, outcome, severity, kind, node, hca,"
                   " peer, message) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                   VALUES(INTEGER(campaign), INTEGER(f->campaign),
                          TEXT(followup_outcome_names[outcome]), TEXT(severity_names[f->severity]),
                          TEXT(finding_kind_names[f->kind]), TEXT(f->node), TEXT(f->hca),
                          TEXT(f->peer), TEXT(f->message)),
                   err);
}

int amend_repeat(struct db *db, int campaign, const struct open_finding *f,
                 const struct open_part *part, const char *evidence, struct error *err)
{
    return sql_run(
        db,
        "INSERT INTO findings (campaign, verdict, severity, kind, node, hca, peer, message,"
        " evidence, advice) SELECT ?1, 0, severity, kind, ?3,"
        " CASE WHEN ?3 AND hca IS NOT NULL THEN"
        "  coalesce((SELECT label FROM hcas WHERE id = ?4), hca) ELSE hca END,"
        " (SELECT id FROM nodes WHERE campaign = ?1 AND name IN (f.node, f.peer)"
        "  AND f.peer IS NOT NULL AND id != ?3), message, json_array(?5),"
        " advice || '; or accept it with railcheck close'"
        " FROM tracked_findings f WHERE id = ?2",
        VALUES(INTEGER(campaign), INTEGER(f->id), INTEGER(f->node ? part->seen_node : UNKNOWN),
               INTEGER(part->seen_hca), TEXT(evidence)),
        err);
}

int amend_part(struct db *db, const struct open_part *part, enum hca_status hca,
               enum node_status node, const char *reason, struct error *err)
{
    if (sql_run(
            db,
            "UPDATE hcas SET status = ?, reason = ? WHERE id = ? AND node = ? AND status = 'good'",
            VALUES(TEXT(hca_status_names[hca]), TEXT(reason), INTEGER(part->seen_hca),
                   INTEGER(part->seen_node)),
            err) < 0)
        return -1;
    return sql_run(db,
                   "UPDATE nodes SET status = ?1, reason = ?2 WHERE id = ?3 AND ?1 != 'good'"
                   " AND (status = 'good' OR ?1 = 'bad')",
                   VALUES(TEXT(node_status_names[node]), TEXT(reason), INTEGER(part->seen_node)),
                   err);
}

int amend_note(struct db *db, int campaign, const char *text, struct error *err)
{
    return sql_run(db, "INSERT INTO notes VALUES (?, ?)", VALUES(INTEGER(campaign), TEXT(text)),
                   err);
}

int amend_conclude(struct db *db, int campaign, struct campaign_end outcome, enum severity fail_on,
                   enum campaign_status *status, struct error *err)
{
    int64_t failures;

    if (sql_integer(db,
                    "SELECT count(*) FROM findings WHERE campaign = ? AND severity IN ('fault', ?)",
                    VALUES(INTEGER(campaign), TEXT(severity_names[fail_on])), &failures, err) < 0)
        return -1;
    *status = campaign_status_of(outcome, (size_t)failures);
    return sql_run(
        db, "UPDATE campaigns SET status = ?, finished = ? WHERE id = ?",
        VALUES(TEXT(campaign_status_names[*status]), INTEGER(sql_now_s(db)), INTEGER(campaign)),
        err);
}
