#include "review/both.h"

/* A fall that counts as drift is at least this steep, so a repair is too. */
#define RECOVERY 1.15

int both_open(const struct retrial *r, struct visit *then, struct both *out, struct error *err)
{
    struct visit *now = then ? side_counterpart(r->now, r->then, then) : NULL;

    *out = (struct both){r, then};
    if (!now || !now->reached || now->spare || now->partner)
        return 0;
    out->now = now;
    return visit_fill(r->db, then, UNKNOWN, err) < 0 ? -1 : visit_fill(r->db, now, UNKNOWN, err);
}

void both_close(const struct both *both)
{
    if (both->now) {
        visit_empty(both->then);
        visit_empty(both->now);
    }
}

const struct visit_card *both_successor(const struct visit *now, const struct visit_card *card)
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

bool both_concerns(const struct both *both, const struct visit_card *card)
{
    const struct followup *finding = both->retrial->finding;

    if (!finding->hca || !card)
        return !finding->hca;
    if (names_rail(finding) || !text_equal(both->then->name, finding->node))
        return text_equal(card->rail ? card->rail : card->label, finding->hca);
    return label_is_of(card->label, finding->hca);
}

const struct visit_card *both_card_now(const struct both *both)
{
    bool by_rail = names_rail(both->retrial->finding);
    const struct visit *visit = by_rail ? both->now : both->then;

    for (size_t i = 0; i < visit->card_count; i++)
        if (both_concerns(both, &visit->cards[i]))
            return by_rail ? &visit->cards[i] : both_successor(both->now, &visit->cards[i]);
    return NULL;
}

int proof_label(const struct retrial *r, char **out, struct error *err)
{
    const struct followup *finding = r->finding;
    const struct visit_card *card = NULL;
    struct both both = {0};
    int status = 0;

    if (finding->hca && !names_rail(finding))
        status = both_open(r, side_named(r->then, finding->node), &both, err);
    if (status == 0 && both.now)
        card = both_card_now(&both);
    *out = xstrdup(card && !label_is_of(card->label, finding->hca) ? card->label : finding->hca);
    both_close(&both);
    return status;
}

/* Under other gates, or without the soak, a pass may be the same figure as before. */
static bool needs_rise(const struct retrial *r, const struct visit_figure *was)
{
    enum finding_kind kind = r->finding->kind;

    return !text_equal(r->then->gates, r->now->gates) &&
           (kind == FINDING_SLOW || kind == FINDING_FLAKY || (was->failed && was->gbps > 0));
}

/* Returns whether the same test passed again, and sets `*rose` if it was much faster. */
static bool passed_again(const struct both *both, const struct visit_figure *was, bool *rose)
{
    const struct retrial *r = both->retrial;
    const struct visit_card *card = both_successor(both->now, visit_card(both->then, was->hca));
    const struct visit *partner = visits_find(&r->then->visits, was->partner);
    bool passed = false, moved = !text_equal(both->then->address, both->now->address);

    partner = partner ? side_counterpart(r->now, r->then, partner) : NULL;
    for (size_t i = 0; i < both->now->figure_count; i++) {
        const struct visit_figure *is = &both->now->figures[i];
        bool faster = is->gbps > was->gbps * RECOVERY;

        if (!is->passed || is->check != was->check || is->sent != was->sent ||
            !text_equal(is->test, was->test) ||
            (was->hca != UNKNOWN
                 ? !card || is->hca != card->id
                 : is->hca != UNKNOWN || !(moved || text_equal(is->address, was->address))) ||
            (r->finding->kind == FINDING_PATH && !(partner && is->partner == partner->id)))
            continue;
        passed |= faster || !needs_rise(r, was);
        *rose |= faster;
    }
    return passed;
}

void both_tally(const struct both *both, bool only_troubled, struct tally *tally)
{
    enum finding_kind kind = both->retrial->finding->kind;

    for (size_t i = 0; i < both->then->figure_count; i++) {
        const struct visit_figure *was = &both->then->figures[i];
        bool troubled = was->failed || (kind == FINDING_BLOCKED && !was->passed);

        if (!both_concerns(both, visit_card(both->then, was->hca)) ||
            !(only_troubled ? troubled : was->passed && (kind != FINDING_DRIFT || was->gbps > 0)))
            continue;
        tally->asked++;
        tally->passed += passed_again(both, was, &tally->rose);
    }
}

/* Where nothing failed, as with error counters and drift, it takes the same load again. */
bool both_transfers_pass(const struct both *both)
{
    bool drift = both->retrial->finding->kind == FINDING_DRIFT;
    struct tally tally = {0};

    if (!drift)
        both_tally(both, true, &tally);
    if (tally.asked == 0)
        both_tally(both, false, &tally);
    return tally.asked && tally.passed == tally.asked &&
           (!drift || (tally.rose && text_equal(both->then->load, both->now->load)));
}
