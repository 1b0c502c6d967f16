#include "db/amend.h"

#include "db/stored.h"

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

int followups_of_rerun(struct db *db, int campaign, struct followups *out, struct error *err)
{
    *out = (struct followups){0};
    return sql_rows(db, "SELECT * FROM v_followups WHERE campaign = ? ORDER BY serial",
                    VALUES(INTEGER(campaign)), &followup_schema, &out->items, &out->count, err);
}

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
    return sql_run(db, "BEGIN IMMEDIATE", NULL, err);
}

int amend_end(struct db *db, int status, struct error *err)
{
    return sql_end_transaction(db, status, err);
}

int amend_drift(struct db *db, const struct visit *node, int64_t hca, int64_t peer,
                const struct finding *finding, struct error *err)
{
    if (store_finding(db, (struct finding_place){node->campaign, node->id, peer}, finding, err) <
            0 ||
        sql_run(db, "UPDATE hcas SET status = 'suspect' WHERE id = ? AND status = 'good'",
                VALUES(INTEGER(hca)), err) < 0)
        return -1;
    return sql_run(db, "UPDATE nodes SET status = 'suspect' WHERE id = ? AND status = 'good'",
                   VALUES(INTEGER(node->id)), err);
}

int amend_fleet_finding(struct db *db, int campaign, const struct finding *finding,
                        struct error *err)
{
    return store_finding(db, (struct finding_place){campaign, UNKNOWN, UNKNOWN}, finding, err);
}

int amend_followup(struct db *db, int campaign, const struct followup *f, struct error *err)
{
    if (f->outcome != FOLLOWUP_NEW)
        return sql_run(db, "UPDATE followups SET outcome = ? WHERE id = ?",
                       VALUES(TEXT(followup_outcome_names[f->outcome]), INTEGER(f->serial)), err);
    return sql_run(db,
                   "INSERT INTO followups (campaign, origin, outcome, severity, kind, node, hca,"
                   " peer, message) SELECT campaign, campaign, 'new', severity, kind, node, hca,"
                   " peer, message FROM v_findings WHERE campaign = ? AND serial = ?",
                   VALUES(INTEGER(campaign), INTEGER(f->serial)), err);
}

int amend_note(struct db *db, int campaign, const char *text, struct error *err)
{
    return sql_run(db, "INSERT INTO notes VALUES (?, ?)", VALUES(INTEGER(campaign), TEXT(text)),
                   err);
}

int amend_status(struct db *db, int campaign, enum campaign_status status, struct error *err)
{
    return sql_run(db, "UPDATE campaigns SET status = ? WHERE id = ?",
                   VALUES(TEXT(campaign_status_names[status]), INTEGER(campaign)), err);
}
