#include "history/unmet.h"

#include <math.h>
#include <stdlib.h>

#include "common/hostlist.h"
#include "common/number_text.h"
#include "db/amend.h"

enum {
    NOTE_WIDTH = 200
};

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

/* The node that the part is on, where the campaign answers for it; else NULL. */
static const struct roster_node *judged_node(const struct unmet *u, const struct open_part *part)
{
    size_t place = (size_t)(part->seen_node - u->retest->first_node);
    const struct roster_node *node;

    if (part->state != PART_OPEN || part->seen_node == UNKNOWN ||
        place >= u->review->roster->node_count || part->proof == PROOF_MET ||
        part->proof == PROOF_GONE || (part->excluded && !u->review->settings->test_excluded))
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
        part->proof == PROOF_SHORT && part->gbps < f->gate_gbps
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
    enum severity charged = u->retest->charged[f - u->retest->earlier.items];
    enum node_status status = f->node_status;

    if (part->proof == PROOF_ACCUSED && charged >= f->severity)
        return 0;
    if (!is_rerun(u) && f->severity == SEVERITY_FAULT)
        add_reason(u, "it has again not met what an earlier campaign asked", part->node);
    if (is_rerun(u) && !*repeated && repeat_finding(u, f, part, err) < 0)
        return -1;
    *repeated = true;
    if (part->role == PART_WITNESS)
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

    if (!fault && (!is_rerun(u) || part->role == PART_WITNESS || part->proof == PROOF_IMPOSSIBLE))
        return 0;
    add_reason(u, part->why, part->node);
    u->review->outcome.incomplete |= is_rerun(u);
    if (part->role == PART_WITNESS)
        return 0;
    return amend_part(u->db, part, HCA_UNTESTED, fault && is_rerun(u) ? NODE_UNTESTED : NODE_GOOD,
                      "an open finding was not tested", err);
}

static int take_finding(struct unmet *u, const struct open_finding *f, struct error *err)
{
    bool repeated = false;

    for (const struct open_part *part = f->parts; part < END_OF(f->parts, f->part_count); part++) {
        bool failed = part->proof == PROOF_SHORT || part->proof == PROOF_ACCUSED;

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

int unmet_store(struct db *db, struct review *review, const struct retest *retest,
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
