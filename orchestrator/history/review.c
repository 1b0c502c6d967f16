#include "history/review.h"

#include <stdlib.h>

#include "db/exclusions.h"
#include "db/query.h"
#include "history/baseline.h"
#include "history/drift.h"
#include "history/meeting.h"
#include "history/parole.h"
#include "history/unmet.h"

int review_recall(struct db *db, struct roster *roster, struct error *err)
{
    for (struct roster_node *node = roster->nodes; node < END_OF(roster->nodes, roster->node_count);
         node++)
        if (query_ports_in_use(db, node->id, false, &node->worked_before, err) < 0 ||
            query_ports_in_use(db, node->id, true, &node->judged_before, err) < 0)
            return -1;
    return exclusions_recall(db, roster, err);
}

static int store_drifts(struct db *db, const struct drifts *drifts, struct error *err)
{
    int status = 0;

    if (amend_begin(db, err) < 0)
        return -1;
    for (const struct drift *d = drifts->items; !status && d < END_OF(drifts->items, drifts->count);
         d++)
        status = amend_drift(db, d->node, d->hca, d->peer, &d->finding, err);
    return amend_end(db, status, err);
}

/* History is read before the writing begins, which keeps other campaigns waiting. */
static int review_drift(struct db *db, const struct review *review, struct error *err)
{
    struct drifts drifts = {0};
    struct campaign_nodes visits;
    int status = campaign_nodes_read(db, review->campaign, &visits, err);

    if (status == 0)
        status = drifts_find(db, &visits, &drifts, err);
    if (status == 0 && drifts.count)
        status = store_drifts(db, &drifts, err);
    drifts_free(&drifts);
    schema_free(&campaign_nodes_schema, &visits);
    return status;
}

/* The parent's findings that an earlier rerun of it has closed are followed up like the others. */
static int add_mended(struct db *db, const struct review *review, struct retest *again,
                      struct error *err)
{
    struct open_findings *all = &again->earlier;
    size_t kept = 0;

    if (open_findings_add_made_by(db, review->parent, review->campaign, all, err) < 0)
        return -1;
    for (struct open_finding *f = all->items; f < END_OF(all->items, all->count); f++) {
        bool mended = f->part_count;

        for (struct open_part *part = f->parts; part < END_OF(f->parts, f->part_count); part++) {
            mended &= part->state == PART_MET || part->state == PART_GONE;
            part->state = PART_OPEN;
        }
        if (mended)
            all->items[kept++] = *f;
        else
            schema_free(&open_finding_schema, f);
    }
    all->count = kept;
    return kept ? retest_judge(db, again, err) : 0;
}

static int store_followups(struct db *db, const struct retest *retest, const struct retest *again,
                           struct error *err)
{
    int status = amend_forget_followups(db, retest->campaign, err);

    for (size_t i = 0; status == 0 && i < retest->earlier.count; i++)
        status = amend_followup(db, retest->campaign, &retest->earlier.items[i],
                                retest_outcome(&retest->earlier.items[i]), err);
    for (size_t i = 0; status == 0 && i < again->earlier.count; i++)
        if (retest_outcome(&again->earlier.items[i]) == FOLLOWUP_FIXED)
            status =
                amend_followup(db, retest->campaign, &again->earlier.items[i], FOLLOWUP_FIXED, err);
    for (size_t i = 0; status == 0 && i < retest->later.count; i++)
        if (!retest->known[i])
            status =
                amend_followup(db, retest->campaign, &retest->later.items[i], FOLLOWUP_NEW, err);
    return status;
}

/* What the campaign has settled and its status are stored together, or not at all. */
static int conclude(struct db *db, struct review *review, enum campaign_status *verdict,
                    struct error *err)
{
    struct retest retest = {review->campaign, review->roster, .concluding = true}, again = retest;
    bool is_rerun = review->parent != UNKNOWN;
    int status = -1;

    if (open_findings_on_nodes(db, review->campaign, &retest.earlier, err) == 0 &&
        retest_judge(db, &retest, err) == 0 &&
        (!is_rerun || add_mended(db, review, &again, err) == 0) && amend_begin(db, err) == 0) {
        bool failed = unmet_store(db, review, &retest, err) < 0 ||
                      amend_conclude(db, review->campaign, review->outcome,
                                     review->settings->fail_on, verdict, err) < 0 ||
                      retest_store(db, &retest, err) < 0 ||
                      (is_rerun && store_followups(db, &retest, &again, err) < 0);

        status = amend_end(db, failed ? -1 : 0, err);
    }
    retest_free(&retest);
    retest_free(&again);
    return status;
}

static int review_exclusions(struct db *db, const struct review *review, struct error *err)
{
    struct strings notes = {0};
    struct side now;
    int status = -1;

    if (side_read(db, review->campaign, &now, err) == 0 &&
        parole_consider(db, &now, review->roster, &notes, err) == 0 && amend_begin(db, err) == 0) {
        status = 0;
        for (size_t i = 0; status == 0 && i < notes.count; i++)
            status = amend_note(db, review->campaign, notes.items[i], err);
        status = amend_end(db, status, err);
    }
    strings_free(&notes);
    side_free(&now);
    return status;
}

int review_campaign(struct db *db, struct review *review, enum campaign_status *status,
                    struct error *err)
{
    if (baseline_review(db, review, err) < 0 || review_drift(db, review, err) < 0 ||
        (review->settings->test_excluded && review_exclusions(db, review, err) < 0) ||
        conclude(db, review, status, err) < 0)
        return error_prefix(err, "campaign %d could not be held against earlier ones",
                            review->campaign);
    return 0;
}
