/* What is added to a campaign once it has been held against earlier ones. */
#pragma once

#include "db/rows.h"
#include "db/visit.h"
#include "model/record.h"

/* A finding, and what a later campaign made of it. */
struct followup {
    int64_t serial;
    int origin; /* the campaign that made it */
    enum followup_outcome outcome;
    enum severity severity;
    enum finding_kind kind;
    char *node;
    char *hca;
    char *peer;
    char *message;
};

struct followups {
    struct followup *items;
    size_t count;
};

/* The first leaves `serial` and `origin` out, and is for output. */
extern const struct schema followup_shown_schema, followups_schema;

/* The caller frees `out` with schema_free, also after a failure. */
int followups_of_rerun(struct db *db, int campaign, struct followups *out, struct error *err);
int followups_of_findings(struct db *db, int campaign, struct followups *out, struct error *err);

/* All that comes between these two is stored, or none of it. */
int amend_begin(struct db *db, struct error *err);
int amend_end(struct db *db, int status, struct error *err);

/* Also makes the node and the HCA suspect. The finding's own `node` and `peer` are not used. */
int amend_drift(struct db *db, const struct visit *node, int64_t hca, int64_t peer,
                const struct finding *finding, struct error *err);

/* One on the fleet as a whole, which names no node. */
int amend_fleet_finding(struct db *db, int campaign, const struct finding *finding,
                        struct error *err);

/* Stores the outcome of one that the rerun started with, or adds one that is new. */
int amend_followup(struct db *db, int campaign, const struct followup *followup, struct error *err);
int amend_note(struct db *db, int campaign, const char *text, struct error *err);
int amend_status(struct db *db, int campaign, enum campaign_status status, struct error *err);
