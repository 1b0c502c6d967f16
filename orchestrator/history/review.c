#include "history/review.h"

#include <math.h>
#include <stdlib.h>

#include "common/hostlist.h"
#include "common/number_text.h"
#include "common/string_map.h"
#include "db/amend.h"
#include "db/exclusions.h"
#include "db/query.h"
#include "db/retest.h"
#include "history/baseline.h"
#include "history/drift.h"

enum {
    NOTE_WIDTH = 200,
};

/* The findings that stay open, and what they make of the campaign that has just ended. */
struct unmet {
    struct db *db;
    struct review *review;
    const struct retest *retest;
    struct reason {
        const char *why;
        struct strings nodes;
    } * reasons; /* for which findings are still open */
    size_t reason_count;
};

static bool is_rerun(const struct unmet *u)
{
    return u->review->parent != UNKNOWN;
}

static bool stays_open(const struct open_part *part)
{
    return part->state == PART_OPEN && part->result != RETEST_MET && part->result != RETEST_GONE;
}

/* The node that the part is on, where the campaign answers for it; else NULL. */
static const struct roster_node *judged_node(const struct unmet *u, const struct open_part *part)
{
    size_t place = (size_t)(part->seen_node - u->retest->first_node);
    const struct roster_node *node;

    if (!stays_open(part) || part->seen_node == UNKNOWN || place >= u->review->roster->node_count ||
        (part->excluded && !u->review->settings->test_excluded))
        return NULL;
    node = &u->review->roster->nodes[place];
    return node->left_out || node->partner ? NULL : node;
}

static void add_reason(struct unmet *u, const char *why, const char *node)
{
    size_t at = 0;

    while (at < u->reason_count && !text_equal(u->reasons[at].why, why))
        at++;
    if (at == u->reason_count)
        APPEND(u->reasons, u->reason_count)->why = why;
    strings_add(&u->reasons[at].nodes, node);
}

/* The rerun's own gates let the part through, so the earlier finding is repeated in its report. */
static int repeat_finding(struct unmet *u, const struct open_finding *f,
                          const struct open_part *part, struct error *err)
{
    char *evidence =
        part->result == RETEST_SHORT && part->gbps < f->gate_gbps
            ? xasprintf("campaign %d found this; it now gives %s Gb/s, and must reach %s",
                        f->campaign, figure(part->gbps).text, figure(f->gate_gbps).text)
            : xasprintf("campaign %d found this, and it has again not met what that one asked",
                        f->campaign);
    int status = amend_repeat(u->db, u->review->campaign, f, part, evidence, err);

    free(evidence);
    return status;
}

/* Returns through `*repeated` whether the finding is in the rerun's report by now. */
static int take_failed(struct unmet *u, const struct open_finding *f, const struct open_part *part,
                       bool *repeated, struct error *err)
{
    enum severity worst_later = u->retest->worst_later[f - u->retest->earlier.items];
    enum node_status status = f->node_status;

    if (part->result == RETEST_FOUND_AGAIN && worst_later >= f->severity)
        return 0;
    if (!is_rerun(u) && f->severity == SEVERITY_FAULT)
        add_reason(u, "it has again not met what an earlier campaign asked", part->node);
    if (is_rerun(u) && !*repeated && repeat_finding(u, f, part, err) < 0)
        return -1;
    *repeated = true;
    if (part->role == PART_IN_FLEET)
        return 0;
    /* A `run` that passes has no node that is bad or untested. */
    if (!is_rerun(u) && status != NODE_GOOD)
        status = NODE_SUSPECT;
    return amend_part(u->db, part, status == NODE_BAD ? HCA_BAD : HCA_SUSPECT, status,
                      "it has an open finding of an earlier campaign", err);
}

/* A warning counts only where the rerun's own options or mishaps kept it from being tested. */
static int take_untested(struct unmet *u, const struct open_finding *f,
                         const struct open_part *part, struct error *err)
{
    bool fault = f->severity == SEVERITY_FAULT;

    if (!fault &&
        (!is_rerun(u) || part->role == PART_IN_FLEET || part->result == RETEST_IMPOSSIBLE))
        return 0;
    add_reason(u, part->why, part->node);
    u->review->outcome.incomplete |= is_rerun(u);
    if (part->role == PART_IN_FLEET)
        return 0;
    return amend_part(u->db, part, HCA_UNTESTED, fault && is_rerun(u) ? NODE_UNTESTED : NODE_GOOD,
                      "an open finding was not tested", err);
}

static int take_finding(struct unmet *u, const struct open_finding *f, struct error *err)
{
    bool repeated = false;

    for (const struct open_part *part = f->parts; part < END_OF(f->parts, f->part_count); part++) {
        bool failed = part->result == RETEST_SHORT || part->result == RETEST_FOUND_AGAIN;

        if (judged_node(u, part) &&
            (failed ? take_failed(u, f, part, &repeated, err) : take_untested(u, f, part, err)) < 0)
            return -1;
    }
    return 0;
}

static int store_note(const struct unmet *u, struct reason *reason, struct error *err)
{
    char *nodes = hostlist_fold(&reason->nodes, NOTE_WIDTH);
    char *note = xasprintf("an earlier finding on %s stays open: %s (see railcheck status)", nodes,
                           reason->why);
    int status = amend_note(u->db, u->review->campaign, note, err);

    free(nodes);
    free(note);
    return status;
}

/*
 * No part that has not met its demand stays `good` in a rerun, and the rerun does not pass. A `run`
 * answers only for what it was asked, and gets a note. Call it between amend_begin and amend_end.
 */
static int store_unmet(struct db *db, struct review *review, const struct retest *retest,
                       struct error *err)
{
    struct unmet u = {db, review, retest};
    int status = 0;

    for (size_t i = 0; status == 0 && i < retest->earlier.count; i++)
        status = take_finding(&u, &retest->earlier.items[i], err);
    for (size_t i = 0; i < u.reason_count; i++) {
        if (status == 0)
            status = store_note(&u, &u.reasons[i], err);
        strings_free(&u.reasons[i].nodes);
    }
    free(u.reasons);
    return status;
}

int review_recall(struct db *db, struct roster *roster, struct error *err)
{
    if (query_ports_in_use(db, roster, err) < 0)
        return -1;
    return exclusions_recall(db, roster, err);
}

/* The parent's findings that an earlier rerun of it has closed are followed up like the others. */
static int add_fixed(struct db *db, const struct review *review, struct retest *again,
                     struct error *err)
{
    struct open_findings *all = &again->earlier;
    size_t kept = 0;

    if (open_findings_add_made_by(db, review->parent, review->campaign, all, err) < 0)
        return -1;
    for (struct open_finding *f = all->items; f < END_OF(all->items, all->count); f++) {
        bool fixed = f->part_count;

        for (struct open_part *part = f->parts; part < END_OF(f->parts, f->part_count); part++) {
            fixed &= part->state == PART_MET || part->state == PART_GONE;
            part->state = PART_OPEN;
        }
        if (fixed)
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

static bool is_excluded_by(const struct roster_exclusion *x, const struct node_card *card)
{
    if (x->port && x->port != card->port)
        return false;
    if (x->guid)
        return text_equal(x->guid, card->guid);
    return x->pci ? text_equal(x->pci, card->pci) : label_is_of(x->hca, card->name);
}

/* The worst status among the ports that it covers; unused ports of a card in use do not count. */
static enum hca_status rate_card(const struct campaign_node *node, const struct roster_exclusion *x)
{
    enum hca_status worst = HCA_UNUSED;

    for (size_t i = 0; i < node->card_count; i++) {
        enum hca_status status = node->cards[i].status;

        if (!is_excluded_by(x, &node->cards[i]) || status == HCA_UNUSED)
            continue;
        if (status > HCA_GOOD || worst == HCA_UNUSED || worst == HCA_GOOD)
            worst = worst > HCA_GOOD && worst > status ? worst : status;
    }
    return worst;
}

static bool has_open_fault(const struct retest *retest, const struct campaign_node *node)
{
    const struct open_findings *all = &retest->earlier;

    for (const struct open_finding *f = all->items; f < END_OF(all->items, all->count); f++)
        for (const struct open_part *p = f->parts; p < END_OF(f->parts, f->part_count); p++)
            if (f->severity == SEVERITY_FAULT && p->role != PART_IN_FLEET &&
                p->seen_node == node->id && stays_open(p))
                return true;
    return false;
}

static char *advise_on_exclusion(const struct retest *retest, const struct campaign_node *node,
                                 const struct roster_exclusion *x)
{
    enum hca_status card = x->hca ? rate_card(node, x) : HCA_UNTESTED;
    const char *status = x->hca ? hca_status_names[card] : node_status_names[node->status];
    char *target = xasprintf("%s%s%s", x->node, x->hca ? ":" : "", x->hca ? x->hca : ""), *note;

    if (!x->hca && node->status == NODE_GOOD && has_open_fault(retest, node))
        note = xasprintf("%s still has an open fault; keep its exclusion", target);
    else if (x->hca ? card == HCA_GOOD : node->status == NODE_GOOD)
        note = xasprintf("%s passed, so its exclusion can go: railcheck exclude clear %s", target,
                         target);
    else if (x->hca ? card > HCA_GOOD : node->status >= NODE_SUSPECT)
        note = xasprintf("%s is still %s; keep its exclusion", target, status);
    else
        note = xasprintf("%s was not measured; keep its exclusion, unless it was replaced", target);
    free(target);
    return note;
}

static int advise_on_node(struct db *db, const struct retest *retest,
                          const struct roster_node *listed, struct campaign_node *node,
                          struct error *err)
{
    int status = campaign_node_fill(db, node, UNKNOWN, err);

    for (size_t i = 0; status == 0 && i < listed->exclusion_count; i++) {
        char *note = advise_on_exclusion(retest, node, &listed->exclusions[i]);

        status = amend_note(db, retest->campaign, note, err);
        free(note);
    }
    campaign_node_empty(node);
    return status;
}

/* A note for each exclusion that --test-excluded has tried: it can be cleared, or why not. */
static int store_exclusion_advice(struct db *db, const struct retest *retest, struct error *err)
{
    const struct roster *roster = retest->roster;
    struct string_map places = {0};
    struct campaign_nodes nodes;
    int status = campaign_nodes_read(db, retest->campaign, &nodes, err);

    for (size_t i = 0; i < nodes.count; i++)
        if (!nodes.items[i].spare)
            string_map_set(&places, nodes.items[i].name, i);
    for (size_t n = 0; status == 0 && n < roster->node_count; n++) {
        size_t place = string_map_get(&places, roster->nodes[n].id, NONE);

        if (place != NONE && roster->nodes[n].exclusion_count)
            status = advise_on_node(db, retest, &roster->nodes[n], &nodes.items[place], err);
    }
    string_map_free(&places);
    schema_free(&campaign_nodes_schema, &nodes);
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
        (!is_rerun || add_fixed(db, review, &again, err) == 0) && amend_begin(db, err) == 0) {
        bool failed =
            store_unmet(db, review, &retest, err) < 0 ||
            (review->settings->test_excluded && store_exclusion_advice(db, &retest, err) < 0) ||
            amend_conclude(db, review->campaign, review->outcome, review->settings->fail_on,
                           verdict, err) < 0 ||
            retest_store(db, &retest, err) < 0 ||
            (is_rerun && store_followups(db, &retest, &again, err) < 0);

        status = amend_end(db, failed ? -1 : 0, err);
    }
    retest_free(&retest);
    retest_free(&again);
    return status;
}

int review_campaign(struct db *db, struct review *review, enum campaign_status *status,
                    struct error *err)
{
    if (baseline_review(db, review->campaign, review->settings, &review->outcome, err) < 0 ||
        drift_review(db, review->campaign, err) < 0 || conclude(db, review, status, err) < 0)
        return error_prefix(err, "campaign %d could not be held against earlier ones",
                            review->campaign);
    return 0;
}
