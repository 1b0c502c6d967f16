/* Silence is no proof of a repair: what failed must have been measured again, and have passed. */
#include "review/both.h"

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
        return is_in_use(both_card_now(both));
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
        card = both_card_now(both);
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
        *out = both_transfers_pass(both);
        return 0;
    }
}

static int prove_named(const struct retrial *r, const char *name, bool *out, struct error *err)
{
    struct both both;
    int status = both_open(r, side_named(r->then, name), &both, err);

    *out = false;
    if (status == 0 && both.now)
        status = prove_node(&both, out, err);
    both_close(&both);
    return status;
}

/* A node's part in a finding on a whole rail: its failed transfers, and its ports that were down.
 */
static void tally_rail(const struct both *both, struct tally *tally)
{
    both_tally(both, true, tally);
    for (size_t i = 0; i < both->then->card_count; i++) {
        const struct visit_card *card = &both->then->cards[i];

        if (both->retrial->finding->hca && both_concerns(both, card) &&
            !text_starts_with(card->state ? card->state : "", "ACTIVE")) {
            tally->asked++;
            tally->passed += is_in_use(both_successor(both->now, card));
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

        status = both_open(r, then, &both, err);
        if (status == 0 && !both.now) {
            both.now = &absent;
            status = visit_fill(r->db, then, UNKNOWN, err);
        }
        if (status == 0)
            tally_rail(&both, &tally);
        both_close(&both);
    }
    *out = tally.asked && tally.passed == tally.asked;
    return status;
}

int proof_find(const struct retrial *r, bool *out, struct error *err)
{
    const struct followup *finding = r->finding;
    const struct visit *peer = side_named(r->then, finding->peer);

    *out = false;
    if (!r->now->finished || (finding->kind == FINDING_MISMATCH && r->then->reference &&
                              !text_equal(r->then->reference, r->now->reference)))
        return 0;
    if (!finding->node)
        return finding->kind == FINDING_PROVISION ? 0 : prove_fleet(r, out, err);
    if (prove_named(r, finding->node, out, err) < 0)
        return -1;
    if (*out && peer && !peer->partner && finding->kind == FINDING_AMBIGUOUS)
        return prove_named(r, finding->peer, out, err);
    return 0;
}
