#include "review/review.h"

#include <stdlib.h>

#include "db/query.h"
#include "db/standing.h"
#include "review/baseline.h"
#include "review/drift.h"
#include "review/meeting.h"
#include "review/parole.h"

int review_recall(struct db *db, struct roster *roster, struct error *err)
{
    for (struct roster_node *node = roster->nodes; node < roster->nodes + roster->node_count;
         node++)
        if (query_ports_in_use(db, node->id, false, &node->worked_before, err) < 0 ||
            query_ports_in_use(db, node->id, true, &node->judged_before, err) < 0)
            return -1;
    return standing_recall(db, roster, err);
}

static int store_drifts(struct db *db, int campaign, const struct drifts *drifts, bool fails,
                        struct error *err)
{
    int status = 0;

    if (amend_begin(db, err) < 0)
        return -1;
    for (const struct drift *d = drifts->items; !status && d < drifts->items + drifts->count; d++)
        status = amend_drift(db, d->node, d->hca, d->peer, &d->finding, err);
    if (status == 0 && fails)
        status = amend_status(db, campaign, CAMPAIGN_FAIL, err);
    return amend_end(db, status, err);
}

/* History is read before the writing begins, which keeps other campaigns waiting. */
static int review_drift(struct db *db, const struct review *review, enum campaign_status *verdict,
                        struct error *err)
{
    bool fails = review->settings->fail_on == SEVERITY_WARNING && !review->interrupted;
    struct drifts drifts = {0};
    struct visits visits;
    int status = visits_of_campaign(db, review->campaign, &visits, err);

    if (status == 0)
        status = drifts_find(db, &visits, &drifts, err);
    if (status == 0 && drifts.count)
        status = store_drifts(db, review->campaign, &drifts, fails, err);
    if (status == 0 && drifts.count && fails)
        *verdict = CAMPAIGN_FAIL;
    drifts_free(&drifts);
    schema_free(&visits_schema, &visits);
    return status;
}

static int store_conclusions(struct db *db, int campaign, const struct followups *followups,
                             const struct strings *notes, struct error *err)
{
    int status = 0;

    if (amend_begin(db, err) < 0)
        return -1;
    for (size_t i = 0; status == 0 && i < followups->count; i++)
        status = amend_followup(db, campaign, &followups->items[i], err);
    for (size_t i = 0; status == 0 && i < notes->count; i++)
        status = amend_note(db, campaign, notes->items[i], err);
    return amend_end(db, status, err);
}

static int conclude(struct db *db, const struct review *review, struct error *err)
{
    struct followups followups = {0};
    struct strings notes = {0};
    struct side now;
    int status = side_read(db, review->campaign, &now, err);

    if (status == 0 && review->parent != UNKNOWN &&
        (followups_of_rerun(db, review->campaign, &followups, err) < 0 ||
         followups_judge(db, &now, &followups, err) < 0))
        status = -1;
    if (status == 0 && review->settings->test_excluded)
        status = parole_consider(db, &now, review->roster, &notes, err);
    if (status == 0)
        status = store_conclusions(db, review->campaign, &followups, &notes, err);
    schema_free(&followups_schema, &followups);
    strings_free(&notes);
    side_free(&now);
    return status;
}

int review_campaign(struct db *db, const struct review *review, enum campaign_status *status,
                    struct error *err)
{
    bool concludes = review->parent != UNKNOWN || review->settings->test_excluded;

    if (baseline_review(db, review, status, err) < 0 || review_drift(db, review, status, err) < 0 ||
        (concludes && conclude(db, review, err) < 0))
        return error_prefix(err, "campaign %d could not be held against earlier ones",
                            review->campaign);
    return 0;
}
