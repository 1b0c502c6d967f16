/* What is added to a campaign once it has been held against earlier ones. */
#pragma once

#include "db/nodes.h"
#include "db/rows.h"
#include "model/open_finding.h"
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
int followups_of_findings(struct db *db, int campaign, struct followups *out, struct error *err);

/* All that comes between these two is stored, or none of it. */
int amend_begin(struct db *db, struct error *err);
int amend_end(struct db *db, int status, struct error *err);

/* Also makes the node and the HCA suspect. The finding's own `node` and `peer` are not used. */
int amend_drift(struct db *db, const struct campaign_node *node, int64_t hca, int64_t peer,
                const struct finding *finding, struct error *err);

/* One on the fleet as a whole, which names no node. */
int amend_fleet_finding(struct db *db, int campaign, const struct finding *finding,
                        struct error *err);

/* A rerun's followups are stored anew once it has been judged. */
int amend_forget_followups(struct db *db, int campaign, struct error *err);
int amend_followup(struct db *db, int campaign, const struct open_finding *finding,
                   enum followup_outcome outcome, struct error *err);

/* Shows an open finding among the campaign's own, on the part that has failed its demand again. */
int amend_repeat(struct db *db, int campaign, const struct open_finding *finding,
                 const struct open_part *part, const char *evidence, struct error *err);

/* Gives these statuses to a part that the campaign called good. */
int amend_part(struct db *db, const struct open_part *part, enum hca_status hca,
               enum node_status node, const char *reason, struct error *err);

int amend_note(struct db *db, int campaign, const char *text, struct error *err);

/*
 * Stores the campaign's status and the time of its end, once all its findings are stored. Until
 * then it is `incomplete`, proves nothing, and its figures are no history for later campaigns.
 */
int amend_conclude(struct db *db, int campaign, struct campaign_end outcome, enum severity fail_on,
                   enum campaign_status *status, struct error *err);
