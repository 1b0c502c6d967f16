#include "campaign/findings/unresolved.h"

#include <stdlib.h>

#include "campaign/evidence/cards.h"
#include "campaign/evidence/chance.h"
#include "campaign/evidence/past.h"
#include "campaign/findings/phrases.h"
#include "campaign/plan/needs.h"
#include "common/number_text.h"

enum {
    STEADY_FAILURES = 3,
    FAILURES_NAMED = 3,
};

struct draft {
    enum finding_kind kind;
    const struct end *end;
    const struct end *peer; /* NULL for an end that has failed with several */
    const struct result *example;
};

struct drafts {
    struct findings *f;
    bool *told;
    struct draft *items;
    size_t count;
};

static size_t peer_node(const struct draft *draft)
{
    return draft->peer ? draft->peer->node : NONE;
}

/* It is filed under a node that is judged, and else under the earlier one. */
static void draft_pair(struct drafts *drafts, enum finding_kind kind, const struct result *result)
{
    const struct evidence *e = drafts->f->e;
    size_t a = result->ends[0]->node, b = result->ends[1]->node;
    int first = node_is_partner(e, a) == node_is_partner(e, b) ? b < a : node_is_partner(e, a);
    const struct end *end = result->ends[first], *peer = result->ends[!first];

    *APPEND(drafts->items, drafts->count) = (struct draft){kind, end, peer, result};
    for (size_t i = 0; i < end->result_count; i++)
        drafts->told[end->results[i]->place] |= result_partner(end->results[i], end) == peer &&
                                                end->results[i]->failed &&
                                                end->results[i]->account != ACCOUNT_END;
}

static bool is_steady(const struct end *end)
{
    return (end->verdict.open_failures >= STEADY_FAILURES &&
            end->verdict.failed & ~end->verdict.proved) ||
           end->verdict.beyond_chance;
}

static bool is_named(const struct drafts *drafts, const struct end *end)
{
    for (size_t i = 0; i < end->result_count; i++)
        if (drafts->told[end->results[i]->place] && !end->results[i]->account)
            return true;
    return false;
}

/* Unless the campaign has run its course, a failure that awaits its retest is ground enough. */
static bool is_undecided(const struct drafts *drafts, const struct result *result,
                         const struct end *end)
{
    const struct evidence *e = drafts->f->e;
    bool awaited = drafts->f->progress != PROGRESS_FINISHED &&
                   e->nodes[result->ends[0]->node].presence == NODE_PRESENT &&
                   e->nodes[result->ends[1]->node].presence == NODE_PRESENT;

    if (end->verdict.beyond_chance ? !cards_is_charged(result, end, gravest_of(result->failed))
                                   : !cards_accused_of(e, result, end))
        return false;
    return end_is_undecided(end) && (is_steady(end) || awaited) && !is_named(drafts, end);
}

static bool rests_on_congestion(const struct findings *f, const struct draft *draft)
{
    for (int side = 0; side < 2; side++) {
        const struct end *end = draft->example->ends[side];

        for (size_t i = 0; i < end->result_count; i++) {
            const struct result *result = end->results[i];

            if (result->failed & ~result->excused && !result->account &&
                (result_partner(result, end) == draft->example->ends[!side] ||
                 cards_accused_of(f->e, result, end)))
                return false;
        }
    }
    return !(draft->example->failed & ~draft->example->excused);
}

static enum severity severity_of(const struct findings *f, const struct draft *draft)
{
    enum trouble trouble = gravest_of(draft->example->failed);
    /* At --deadline, a failure that may yet have been a fluke is not enough to fail the campaign.
     */
    bool cut_short = f->progress == PROGRESS_OUT_OF_TIME && draft->kind == FINDING_AMBIGUOUS &&
                     trouble != TROUBLE_CORRUPT && !is_steady(draft->end) &&
                     !is_steady(draft->peer);

    if (draft->kind == FINDING_FLAKY || cut_short || rests_on_congestion(f, draft) ||
        (trouble < TROUBLE_SLOW && !draft->example->over_limit))
        return SEVERITY_WARNING;
    return filing_severity(f, draft->end, trouble) == SEVERITY_FAULT
               ? SEVERITY_FAULT
               : filing_severity(f, draft->peer, trouble);
}

static void add_end(const struct findings *f, const struct end *end, bool every_rail,
                    struct finding *finding)
{
    const struct node_state *node = &f->e->nodes[end->node];

    phrases_add_pass(f, end, finding);
    for (const struct end *other = node->ends; other < node->ends + node->end_count; other++)
        if (other == end || (every_rail && end_is_rdma(f->e, other)))
            filing_name_end(f, finding, other);
}

static const char *advice_for(const struct findings *f, const struct draft *draft)
{
    if (rests_on_congestion(f, draft))
        return "other traffic was in the way, so this convicts no card; run again when the fabric "
               "is quiet";
    if (draft->kind == FINDING_PATH)
        return "check the switches and links on the way between them";
    if (draft->kind == FINDING_FLAKY)
        return "watch it in railcheck history; if it comes back, check the cable";
    if (f->progress != PROGRESS_FINISHED)
        return "this was not followed up to the end; railcheck rerun will do that";
    return draft->example->failed & ASPECT_CORRUPT
               ? "take both nodes out of use, and test their memory and cards at length"
               : "run again with two more nodes that work; until then trust neither";
}

static void file(struct findings *f, const struct draft *draft, bool every_rail)
{
    static const char *const words[] = {
        [FINDING_PATH] = "between them, though each works with others",
        [FINDING_AMBIGUOUS] = "between them, and nothing shows which end is at fault",
        [FINDING_FLAKY] = "now and then: it failed, and then passed"};
    const struct end *end = draft->end;
    enum trouble trouble = gravest_of(draft->example->failed);
    struct finding *finding = finding_make(
        f->arena, draft->kind, severity_of(f, draft), end->node,
        every_rail ? NULL : end_label(f->e, end), "%s%s %s", every_rail ? "every rail " : "",
        phrases_trouble(f, draft->example, trouble), words[draft->kind]);

    finding->peer = peer_node(draft);
    finding->cause = trouble == TROUBLE_LOSS      ? CAUSE_LOSS
                     : trouble == TROUBLE_LATENCY ? CAUSE_LATENCY
                                                  : CAUSE_UNKNOWN;
    for (size_t i = 0; i < end->result_count && finding->evidence.count < FAILURES_NAMED; i++)
        if (end->results[i]->failed && end->results[i]->account != ACCOUNT_END &&
            (!draft->peer || result_partner(end->results[i], end) == draft->peer))
            strings_add(&finding->evidence, phrases_failure(f, end->results[i], end));
    add_end(f, end, every_rail, finding);
    if (draft->peer)
        add_end(f, draft->peer, every_rail, finding);
    phrases_add_logs(f, draft->example, finding);
    filing_demand(f, finding, draft->example);
    finding->demand.same_partner = draft->kind == FINDING_PATH;
    f->incomplete |= f->progress != PROGRESS_RUNNING && draft->kind == FINDING_AMBIGUOUS &&
                     rests_on_congestion(f, draft);
    finding_advise(finding, "%s", advice_for(f, draft));
    filing_add_verdict(f, finding);
}

static int compare_drafts(const void *x, const void *y)
{
    const struct draft *a = x, *b = y;

    if (a->kind != b->kind)
        return a->kind < b->kind ? -1 : 1;
    if (a->end->node != b->end->node)
        return a->end->node < b->end->node ? -1 : 1;
    if (peer_node(a) != peer_node(b))
        return peer_node(a) < peer_node(b) ? -1 : 1;
    return (a->end->lane > b->end->lane) - (a->end->lane < b->end->lane);
}

/* How many drafts from `first` on cover all of its node's rails with one peer; 0 if they do not. */
static size_t span_of_every_rail(const struct drafts *drafts, size_t first)
{
    const struct evidence *e = drafts->f->e;
    const struct draft *head = &drafts->items[first];
    size_t span = 0;

    for (const struct draft *at = head; first + span < drafts->count; at++, span++)
        if (at->kind != head->kind || at->end->node != head->end->node ||
            peer_node(at) != peer_node(head) || !end_is_rdma(e, at->end))
            break;
    return span > 1 && span == node_count_rails(e, head->end->node, NULL) ? span : 0;
}

static void file_all(struct drafts *drafts)
{
    array_sort(drafts->items, drafts->count, sizeof *drafts->items, compare_drafts);
    for (size_t i = 0, folded_until = 0; i < drafts->count; i++) {
        size_t span = i < folded_until ? 0 : span_of_every_rail(drafts, i);

        if (i >= folded_until)
            file(drafts->f, &drafts->items[i], span > 0);
        folded_until = span ? i + span : folded_until;
        filing_accuse_port(drafts->f, drafts->items[i].end, HCA_SUSPECT);
        if (drafts->items[i].peer)
            filing_accuse_port(drafts->f, drafts->items[i].peer, HCA_SUSPECT);
    }
    free(drafts->items);
}

void unresolved_draw_faults(struct findings *f, bool *told)
{
    struct drafts drafts = {f, told};

    /* Wrong bytes come first, so that a lesser failure of the same two does not speak for them. */
    for (size_t turn = 0; turn < 2 * f->e->result_count; turn++) {
        const struct result *result = f->e->results[turn % f->e->result_count];
        bool corrupt = result->failed & ASPECT_CORRUPT;

        if (!result->failed || told[result->place] || corrupt != (turn < f->e->result_count))
            continue;
        if (result->account == ACCOUNT_PATH)
            draft_pair(&drafts, FINDING_PATH, result);
        else if (!result->account && (corrupt || is_undecided(&drafts, result, result->ends[0]) ||
                                      is_undecided(&drafts, result, result->ends[1])))
            draft_pair(&drafts, FINDING_AMBIGUOUS, result);
    }
    file_all(&drafts);
}

bool unresolved_is_fluke(const struct findings *f, const struct result *result)
{
    return result->failed & ~result->excused && !result->account &&
           !cards_accused_of(f->e, result, result->ends[0]) &&
           !cards_accused_of(f->e, result, result->ends[1]);
}

static bool is_untold_fluke(const struct drafts *drafts, const struct result *result,
                            enum trouble trouble)
{
    return result->failed & aspects_of(trouble) && !drafts->told[result->place] &&
           unresolved_is_fluke(drafts->f, result);
}

/* Whether some end of the fleet would be slow so often by chance. */
static bool is_to_be_expected(const struct evidence *e, const struct end *end,
                              const struct result *example, size_t failures)
{
    return gravest_of(example->failed) == TROUBLE_SLOW &&
           chance_of_at_least(failures, end->result_count,
                              chance_of(e, example, TROUBLE_SLOW).of_result) *
                   (double)e->end_counts[end_lane(e, end)->check] >
               1;
}

/* An end that has had flukes with several partners is the one that they have in common. */
static void draft_flaky_end(struct drafts *drafts, const struct end *end, enum trouble trouble)
{
    struct partners partners = {0};
    const struct result *example = NULL;

    for (size_t i = 0; end->verdict.failed_partners[trouble] > 1 && i < end->result_count; i++)
        if (is_untold_fluke(drafts, end->results[i], trouble) &&
            partners_add(&partners, result_partner(end->results[i], end)))
            example = example ? example : end->results[i];
    if (partners.count < 2 || is_to_be_expected(drafts->f->e, end, example, partners.count))
        return;
    *APPEND(drafts->items, drafts->count) = (struct draft){FINDING_FLAKY, end, NULL, example};
    for (size_t i = 0; i < end->result_count; i++)
        drafts->told[end->results[i]->place] |= is_untold_fluke(drafts, end->results[i], trouble);
}

void unresolved_draw_flukes(struct findings *f, bool *told)
{
    const struct evidence *e = f->e;
    struct drafts drafts = {f, told};

    for (size_t i = 0; i < 2 * e->result_count; i++)
        if (e->results[i / 2]->failed && gravest_of(e->results[i / 2]->failed) >= TROUBLE_SLOW)
            draft_flaky_end(&drafts, e->results[i / 2]->ends[i % 2],
                            gravest_of(e->results[i / 2]->failed));
    for (size_t i = 0; i < e->result_count; i++)
        if (is_untold_fluke(&drafts, e->results[i], TROUBLE_DEAD))
            draft_pair(&drafts, FINDING_FLAKY, e->results[i]);
    file_all(&drafts);
}

static bool is_short(const struct findings *f, size_t node)
{
    size_t rails = (size_t)f->settings->rails, common = f->plan->nodes[node].short_rails;

    return common && common < rails && !node_is_spare(f->e, node) && !needs_are_met(f->e, node) &&
           f->nodes[node].condemned == NODE_GOOD && f->nodes[node].accused == NODE_GOOD &&
           node_count_rails(f->e, node, NULL) >= rails;
}

void unresolved_draw_shortages(struct findings *f)
{
    for (size_t a = 0; a < f->e->node_count && f->progress == PROGRESS_FINISHED; a++) {
        size_t b = f->plan->nodes[a].short_with;
        struct finding *finding;

        if (!is_short(f, a) || !is_short(f, b))
            continue;
        finding =
            finding_make(f->arena, FINDING_AMBIGUOUS, SEVERITY_FAULT, a, NULL,
                         "have %s in common, and --rails asks for %d",
                         counted(f->plan->nodes[a].short_rails, "rail").text, f->settings->rails);
        finding->peer = b;
        finding->demand.check = CHECK_RDMA;
        finding_add_part(finding, a, NONE);
        finding_add_part(finding, b, NONE);
        strings_add(&finding->evidence,
                    "each has enough rails of its own, but they are not the same rails");
        finding_advise(finding, "mend the rails that the warnings on these nodes name");
        filing_add_verdict(f, finding);
    }
}
