/* Silence is no proof of a repair: what failed must have been measured again, and have passed. */
#include <stdlib.h>

#include "review/meeting.h"

/* A fall that counts as drift is at least this steep, so a repair is too. */
#define RECOVERY 1.15

/* One node in both campaigns, filled. */
struct both {
    const struct retrial *retrial;
    struct visit *then;
    struct visit *now;
};

/* Leaves `now` NULL for a node that was not looked at again. */
static int open_both(const struct retrial *r, struct visit *then, struct both *out,
                     struct error *err)
{
    struct visit *now = then ? side_counterpart(r->now, r->then, then) : NULL;

    *out = (struct both){r, then};
    if (!now || !now->reached || now->spare || now->partner)
        return 0;
    out->now = now;
    return visit_fill(r->db, then, UNKNOWN, err) < 0 ? -1 : visit_fill(r->db, now, UNKNOWN, err);
}

static void close_both(const struct both *both)
{
    if (both->now) {
        visit_empty(both->then);
        visit_empty(both->now);
    }
}

/* The same card, or the one that took its place. */
static const struct visit_card *successor(const struct visit *now, const struct visit_card *card)
{
    const struct visit_card *heir = NULL;

    for (size_t i = 0; card && i < now->card_count; i++) {
        const struct visit_card *other = &now->cards[i];

        if (text_equal(other->identity, card->identity))
            return other;
        if (other->port == card->port &&
            (card->pci ? text_equal(other->pci, card->pci)
                       : text_equal(other->rail, card->rail) &&
                             (card->rail || text_equal(other->name, card->name))))
            heir = other;
    }
    return heir;
}

/* These name a rail, since no one card is there to be named. */
static bool names_rail(const struct followup *finding)
{
    return finding->kind == FINDING_MISSING || !finding->node;
}

/* Whether the finding is about this card. NULL stands for a network off the rails. */
static bool concerns(const struct both *both, const struct visit_card *card)
{
    const struct followup *finding = both->retrial->finding;

    if (!finding->hca || !card)
        return !finding->hca;
    if (names_rail(finding) || !text_equal(both->then->name, finding->node))
        return text_equal(card->rail ? card->rail : card->label, finding->hca);
    return label_is_of(card->label, finding->hca);
}

static const struct visit_card *card_now(const struct both *both)
{
    bool by_rail = names_rail(both->retrial->finding);
    const struct visit *visit = by_rail ? both->now : both->then;

    for (size_t i = 0; i < visit->card_count; i++)
        if (concerns(both, &visit->cards[i]))
            return by_rail ? &visit->cards[i] : successor(both->now, &visit->cards[i]);
    return NULL;
}

int proof_label(const struct retrial *r, char **out, struct error *err)
{
    const struct followup *finding = r->finding;
    const struct visit_card *card = NULL;
    struct both both = {0};
    int status = 0;

    if (finding->hca && !names_rail(finding))
        status = open_both(r, side_named(r->then, finding->node), &both, err);
    if (status == 0 && both.now)
        card = card_now(&both);
    *out = xstrdup(card && !label_is_of(card->label, finding->hca) ? card->label : finding->hca);
    close_both(&both);
    return status;
}

/* Returns whether the same test passed again, and sets `*rose` if it was much faster. */
static bool passed_again(const struct both *both, const struct visit_figure *was, bool *rose)
{
    const struct retrial *r = both->retrial;
    const struct visit_card *card = successor(both->now, visit_card(both->then, was->hca));
    const struct visit *partner = visits_find(&r->then->visits, was->partner);
    bool passed = false, moved = !text_equal(both->then->address, both->now->address);

    partner = partner ? side_counterpart(r->now, r->then, partner) : NULL;
    for (size_t i = 0; i < both->now->figure_count; i++) {
        const struct visit_figure *is = &both->now->figures[i];

        if (!is->passed || is->check != was->check || is->sent != was->sent ||
            !text_equal(is->test, was->test) ||
            (was->hca != UNKNOWN
                 ? !card || is->hca != card->id
                 : is->hca != UNKNOWN || !(moved || text_equal(is->address, was->address))) ||
            (r->finding->kind == FINDING_PATH && !(partner && is->partner == partner->id)))
            continue;
        passed = true;
        *rose |= is->gbps > was->gbps * RECOVERY;
    }
    return passed;
}

/* How the measurements behind a finding fared later. */
struct tally {
    size_t asked;
    size_t passed;
    bool rose;
};

static void tally_figures(const struct both *both, bool only_troubled, struct tally *tally)
{
    enum finding_kind kind = both->retrial->finding->kind;

    for (size_t i = 0; i < both->then->figure_count; i++) {
        const struct visit_figure *was = &both->then->figures[i];
        bool troubled = was->failed || (kind == FINDING_BLOCKED && !was->passed);

        if (!concerns(both, visit_card(both->then, was->hca)) ||
            !(only_troubled ? troubled : was->passed && (kind != FINDING_DRIFT || was->gbps > 0)))
            continue;
        tally->asked++;
        tally->passed += passed_again(both, was, &tally->rose);
    }
}

/* Where nothing failed, as with error counters and drift, it takes the same load again. */
static bool transfers_pass(const struct both *both)
{
    bool drift = both->retrial->finding->kind == FINDING_DRIFT;
    struct tally tally = {0};

    if (!drift)
        tally_figures(both, true, &tally);
    if (tally.asked == 0)
        tally_figures(both, false, &tally);
    return tally.asked && tally.passed == tally.asked &&
           (!drift || (tally.rose && text_equal(both->then->load, both->now->load)));
}

static bool is_in_use(const struct visit_card *card)
{
    return card && text_starts_with(card->state ? card->state : "", "ACTIVE") &&
           card->status != HCA_EXCLUDED && card->status != HCA_UNUSED;
}

/* What a node shows by itself is judged anew whenever the same checks look at the same card. */
static bool was_looked_at(const struct both *both)
{
    const struct retrial *r = both->retrial;
    unsigned looks =
        r->then->checks &
        (r->finding->kind == FINDING_TOOL ? ~0u : 1u << CHECK_LINKS | 1u << CHECK_TOOLS);
    bool any = false;

    if (looks & ~r->now->checks || both->now->status == NODE_UNREACHABLE)
        return false;
    if (r->finding->hca)
        return is_in_use(card_now(both));
    for (size_t i = 0; i < both->now->card_count; i++)
        any |= is_in_use(&both->now->cards[i]);
    return any || r->finding->kind == FINDING_TOOL;
}

static int prove_node(const struct both *both, bool *out, struct error *err)
{
    const struct followup *finding = both->retrial->finding;
    const struct visit_card *card;
    int64_t open;

    switch (finding->kind) {
    case FINDING_UNREACHABLE:
    case FINDING_PROVISION:
        *out = both->now->status != NODE_UNREACHABLE;
        return 0;
    case FINDING_BUSY:
        *out = both->now->figure_count > 0;
        return 0;
    case FINDING_NOT_READY:
        card = card_now(both);
        *out = finding->hca ? card && card->status == HCA_GOOD : both->now->status == NODE_GOOD;
        return 0;
    case FINDING_TOOL:
        if (visit_tools_open(both->retrial->db, both->then, both->now, finding->hca, &open, err) <
            0)
            return -1;
        *out = open == 0 && was_looked_at(both);
        return 0;
    case FINDING_PORT_DOWN:
    case FINDING_MISSING:
    case FINDING_MISMATCH:
        *out = was_looked_at(both);
        return 0;
    default:
        *out = transfers_pass(both);
        return 0;
    }
}

static int prove_named(const struct retrial *r, const char *name, bool *out, struct error *err)
{
    struct both both;
    int status = open_both(r, side_named(r->then, name), &both, err);

    *out = false;
    if (status == 0 && both.now)
        status = prove_node(&both, out, err);
    close_both(&both);
    return status;
}

/* A node's part in a finding on a whole rail: its failed transfers, and its ports that were down.
 */
static void tally_rail(const struct both *both, struct tally *tally)
{
    tally_figures(both, true, tally);
    for (size_t i = 0; i < both->then->card_count; i++) {
        const struct visit_card *card = &both->then->cards[i];

        if (both->retrial->finding->hca && concerns(both, card) &&
            !text_starts_with(card->state ? card->state : "", "ACTIVE")) {
            tally->asked++;
            tally->passed += is_in_use(successor(both->now, card));
        }
    }
}

static int prove_fleet(const struct retrial *r, bool *out, struct error *err)
{
    struct tally tally = {0};
    int status = 0;

    for (size_t i = 0; status == 0 && tally.passed == tally.asked && i < r->then->visits.count;
         i++) {
        struct visit *then = &r->then->visits.items[i], absent = {0};
        struct both both;

        status = open_both(r, then, &both, err);
        if (status == 0 && !both.now) {
            both.now = &absent;
            status = visit_fill(r->db, then, UNKNOWN, err);
        }
        if (status == 0)
            tally_rail(&both, &tally);
        close_both(&both);
    }
    *out = tally.asked && tally.passed == tally.asked;
    return status;
}

int proof_find(const struct retrial *r, bool *out, struct error *err)
{
    const struct followup *finding = r->finding;
    const struct visit *peer = side_named(r->then, finding->peer);

    if (!finding->node)
        return prove_fleet(r, out, err);
    if (prove_named(r, finding->node, out, err) < 0)
        return -1;
    if (*out && peer && !peer->partner && finding->kind == FINDING_AMBIGUOUS)
        return prove_named(r, finding->peer, out, err);
    return 0;
}
