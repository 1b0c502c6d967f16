/* Which earlier findings are fixed, which are still there, and which findings are new. */
#include <stdlib.h>

#include "review/meeting.h"

/* An earlier finding under the names that its node and HCA have now. */
struct charge {
    struct followup *finding;
    const char *node;
    const char *peer;
    char *hca;
};

/* The later campaign's own findings. */
struct docket {
    struct followups findings;
    bool *known; /* it is an earlier finding again */
    bool *taken; /* word for word, so that it stands for no other */
};

static bool is_of_transfers(enum finding_kind kind)
{
    return kind == FINDING_NO_TRAFFIC || kind == FINDING_SLOW || kind == FINDING_CORRUPT ||
           kind == FINDING_PATH || kind == FINDING_AMBIGUOUS || kind == FINDING_FLAKY ||
           kind == FINDING_DRIFT || kind == FINDING_ROUTING;
}

static bool shares_node(const struct charge *charge, const struct followup *later)
{
    return text_equal(charge->node, later->node) ||
           (later->peer && text_equal(charge->node, later->peer)) ||
           (charge->peer && text_equal(charge->peer, later->node));
}

static bool is_same(const struct charge *charge, const struct followup *later)
{
    return charge->finding->kind == later->kind && shares_node(charge, later) &&
           text_equal(charge->hca, later->hca);
}

/* A dead card that is now slow, or whose port is now down, has not been repaired. */
static bool is_variant(const struct charge *charge, const struct followup *later)
{
    enum finding_kind kind = charge->finding->kind;
    bool overlap = !charge->hca || !later->hca || text_equal(charge->hca, later->hca);

    if (!overlap || !shares_node(charge, later))
        return false;
    if (kind == later->kind)
        return kind != FINDING_MISMATCH;
    return is_of_transfers(kind) &&
           (is_of_transfers(later->kind) ||
            (charge->hca && (later->kind == FINDING_PORT_DOWN || later->kind == FINDING_MISSING)));
}

static void match_exactly(const struct charge *charge, struct docket *docket)
{
    for (size_t i = 0; i < docket->findings.count; i++) {
        const struct followup *later = &docket->findings.items[i];

        if (is_same(charge, later) && text_equal(charge->finding->message, later->message)) {
            charge->finding->outcome = FOLLOWUP_STILL_BAD;
            docket->known[i] = docket->taken[i] = true;
        }
    }
}

static void match_loosely(const struct charge *charge, struct docket *docket)
{
    for (size_t i = 0; i < docket->findings.count; i++) {
        const struct followup *later = &docket->findings.items[i];
        bool same = is_same(charge, later);

        if (!docket->taken[i] && (same || is_variant(charge, later))) {
            charge->finding->outcome = FOLLOWUP_STILL_BAD;
            docket->known[i] |= same;
        }
    }
}

static const char *name_now(const struct retrial *r, const char *name)
{
    const struct visit *then = side_named(r->then, name);
    const struct visit *now = then ? side_counterpart(r->now, r->then, then) : NULL;

    return now ? now->name : name;
}

/* Findings come by origin, so each campaign is read once in each pass. */
static int turn_to(struct retrial *r, struct side *then, const struct followup *finding,
                   struct error *err)
{
    r->finding = finding;
    if (then->campaign == finding->origin)
        return 0;
    side_free(then);
    return side_read(r->db, finding->origin, then, err);
}

static int judge_all(struct retrial *r, struct side *then, struct charge *charges, size_t count,
                     struct docket *docket, struct error *err)
{
    for (struct charge *charge = charges; charge < charges + count; charge++) {
        if (turn_to(r, then, charge->finding, err) < 0 || proof_label(r, &charge->hca, err) < 0)
            return -1;
        charge->node = name_now(r, charge->finding->node);
        charge->peer = name_now(r, charge->finding->peer);
        match_exactly(charge, docket);
    }
    for (struct charge *charge = charges; charge < charges + count; charge++) {
        bool fixed = false;

        if (charge->finding->outcome != FOLLOWUP_STILL_BAD)
            match_loosely(charge, docket);
        if (charge->finding->outcome == FOLLOWUP_STILL_BAD)
            continue;
        if (turn_to(r, then, charge->finding, err) < 0 || proof_find(r, &fixed, err) < 0)
            return -1;
        charge->finding->outcome = fixed ? FOLLOWUP_FIXED : FOLLOWUP_NOT_RETESTED;
    }
    return 0;
}

static void move_new(struct docket *docket, struct followups *to)
{
    for (size_t i = 0; i < docket->findings.count; i++) {
        if (docket->known[i])
            continue;
        docket->findings.items[i].outcome = FOLLOWUP_NEW;
        *APPEND(to->items, to->count) = docket->findings.items[i];
        docket->findings.items[i] = (struct followup){0};
    }
}

int followups_judge(struct db *db, const struct side *now, struct followups *followups,
                    struct error *err)
{
    size_t count = followups->count;
    struct charge *charges = xcalloc(count, sizeof *charges);
    struct side then = {0};
    struct docket docket;
    int status = followups_of_findings(db, now->campaign, &docket.findings, err);

    docket.known = xcalloc(docket.findings.count, sizeof *docket.known);
    docket.taken = xcalloc(docket.findings.count, sizeof *docket.taken);
    for (size_t i = 0; i < count; i++)
        charges[i].finding = &followups->items[i];
    if (status == 0)
        status = judge_all(&(struct retrial){db, &then, now}, &then, charges, count, &docket, err);
    if (status == 0)
        move_new(&docket, followups);
    for (size_t i = 0; i < count; i++)
        free(charges[i].hca);
    free(charges);
    free(docket.known);
    free(docket.taken);
    schema_free(&followups_schema, &docket.findings);
    side_free(&then);
    return status;
}
