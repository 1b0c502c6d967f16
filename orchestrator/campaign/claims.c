/* The verdicts that name two ends, or none for sure: `path`, `ambiguous` and `flaky`. */
#include <stdlib.h>

#include "campaign/claims.h"
#include "campaign/evidence.h"
#include "campaign/verdicts.h"

struct claims {
    struct claim *items;
    size_t count;
};

/* The side that a finding is filed under: one that is judged, and else the earlier node. */
static int leading_side(const struct campaign *c, const struct trial *trial)
{
    size_t a = trial->ends[0]->node, b = trial->ends[1]->node;

    return node_is_partner(c, a) == node_is_partner(c, b) ? b < a : node_is_partner(c, a);
}

static void claim(const struct campaign *c, struct claims *claims, enum finding_kind kind,
                  struct trial *trial)
{
    int first = leading_side(c, trial);
    struct end *end = trial->ends[first], *peer = trial->ends[!first];

    *APPEND(claims->items, claims->count) = (struct claim){kind, end, peer, trial};
    end->named = peer->named = true;
    for (struct trial *t = end_last_trial_with(end, peer); t; t = t->earlier)
        t->told |=
            t->account != ACCOUNT_END && (t->trouble != TROUBLE_CORRUPT || kind != FINDING_FLAKY);
}

/* Whether an end that stands accused of this failure is ground for a finding that it lacks. */
static bool is_undecided(const struct campaign *c, const struct trial *trial, const struct end *end,
                         bool final)
{
    if (end->named || end->standing != STANDING_SUSPECT || !evidence_accuses(c, trial, end))
        return false;
    return evidence_is_steady(c, end) ||
           (!final && c->nodes[end->node].state == NODE_PRESENT &&
            c->nodes[trial_partner(trial, end)->node].state == NODE_PRESENT);
}

static bool is_fluke(const struct campaign *c, const struct trial *trial)
{
    return !trial->told && !trial->congested && trial->account == ACCOUNT_NONE &&
           trial->trouble != TROUBLE_CORRUPT && !evidence_is_open(c, trial, trial->ends[0]) &&
           !evidence_is_open(c, trial, trial->ends[1]);
}

/* An end that has had flukes with several partners is the one that they have in common. */
static void claim_flaky_end(const struct campaign *c, struct claims *claims, struct end *end)
{
    const struct trial *first = NULL;
    bool several = false;

    for (size_t i = 0; i < end->trial_count; i++) {
        if (!is_fluke(c, end->trials[i]))
            continue;
        first = first ? first : end->trials[i];
        several |= trial_partner(first, end) != trial_partner(end->trials[i], end);
    }
    if (!several)
        return;
    *APPEND(claims->items, claims->count) = (struct claim){FINDING_FLAKY, end, NULL, first};
    for (size_t i = 0; i < end->trial_count; i++)
        if (is_fluke(c, end->trials[i]))
            end->trials[i]->told = true;
}

static void gather_claims(const struct campaign *c, struct claims *claims, bool final)
{
    for (size_t i = 0; i < c->trial_count; i++) {
        struct trial *trial = c->trials[i];

        if (trial->told)
            continue;
        if (trial->account == ACCOUNT_PATH)
            claim(c, claims, FINDING_PATH, trial);
        else if (trial->account == ACCOUNT_NONE && (trial->trouble == TROUBLE_CORRUPT ||
                                                    is_undecided(c, trial, trial->ends[0], final) ||
                                                    is_undecided(c, trial, trial->ends[1], final)))
            claim(c, claims, FINDING_AMBIGUOUS, trial);
    }
    for (size_t i = 0; i < 2 * c->trial_count; i++)
        if (is_fluke(c, c->trials[i / 2]))
            claim_flaky_end(c, claims, c->trials[i / 2]->ends[i % 2]);
    for (size_t i = 0; i < c->trial_count; i++)
        if (is_fluke(c, c->trials[i]))
            claim(c, claims, FINDING_FLAKY, c->trials[i]);
}

static int compare_claims(const void *x, const void *y)
{
    const struct claim *a = x, *b = y;

    if (a->kind != b->kind)
        return a->kind < b->kind ? -1 : 1;
    if (a->end->node != b->end->node)
        return a->end->node < b->end->node ? -1 : 1;
    if (claim_peer(a) != claim_peer(b))
        return claim_peer(a) < claim_peer(b) ? -1 : 1;
    return (a->end->lane > b->end->lane) - (a->end->lane < b->end->lane);
}

/* How many claims from `first` on cover all of its node's rails with one peer; 0 if they do not. */
static size_t span_of_every_rail(const struct campaign *c, const struct claims *claims,
                                 size_t first)
{
    const struct claim *head = &claims->items[first];
    size_t rails = node_count_rails(c, head->end->node, NULL), span = 0;

    for (const struct claim *at = head; first + span < claims->count; at++, span++)
        if (at->kind != head->kind || at->end->node != head->end->node ||
            claim_peer(at) != claim_peer(head) || !end_is_rdma(c, at->end))
            break;
    return span == rails && span > 1 ? span : 0;
}

void claims_draw(struct campaign *c, bool final)
{
    struct claims claims = {0};

    for (size_t i = 0; i < c->trial_count; i++)
        c->trials[i]->told = c->trials[i]->ends[0]->named = c->trials[i]->ends[1]->named = false;
    gather_claims(c, &claims, final);
    array_sort(claims.items, claims.count, sizeof *claims.items, compare_claims);
    for (size_t i = 0, folded_until = 0; i < claims.count; i++) {
        size_t span = i < folded_until ? 0 : span_of_every_rail(c, &claims, i);

        if (i >= folded_until)
            claim_file(c, &claims.items[i], span > 0);
        folded_until = span ? i + span : folded_until;
        verdicts_accuse_hca(c, claims.items[i].end, HCA_SUSPECT);
        if (claims.items[i].peer)
            verdicts_accuse_hca(c, claims.items[i].peer, HCA_SUSPECT);
    }
    free(claims.items);
}
