/* The severity and the words of a claim. */
#include "campaign/claims.h"
#include "campaign/demands.h"
#include "campaign/evidence.h"
#include "campaign/output.h"
#include "campaign/verdicts.h"

static void add_history(struct campaign *c, const struct claim *claim, struct finding *finding)
{
    enum {
        TRIALS_NAMED = 3
    };
    const struct end *end = claim->end;

    for (size_t i = 0; i < end->trial_count && finding->evidence.count < TRIALS_NAMED; i++)
        if (end->trials[i]->account != ACCOUNT_END &&
            (!claim->peer || trial_partner(end->trials[i], end) == claim->peer))
            strings_add(&finding->evidence, explain_trial(c, end->trials[i], end));
    explain_pass(c, end, finding);
    if (claim->peer)
        explain_pass(c, claim->peer, finding);
    explain_logs(c, claim->trial, finding);
}

static bool rests_on_congestion(const struct campaign *c, const struct claim *claim)
{
    for (int side = 0; side < 2; side++) {
        const struct end *end = claim->trial->ends[side];

        for (size_t i = 0; i < end->trial_count; i++)
            if (!end->trials[i]->congested && end->trials[i]->account != ACCOUNT_END &&
                (trial_partner(end->trials[i], end) == claim->trial->ends[!side] ||
                 evidence_accuses(c, end->trials[i], end)))
                return false;
    }
    return claim->trial->congested;
}

/* At --deadline, a failure that may yet have been a fluke is not enough to fail the campaign. */
static bool was_cut_short(const struct campaign *c, const struct claim *claim)
{
    return c->out_of_time && claim->kind == FINDING_AMBIGUOUS &&
           claim->trial->trouble != TROUBLE_CORRUPT && !evidence_is_steady(c, claim->end) &&
           !evidence_is_steady(c, claim->peer);
}

static enum severity severity_of(const struct campaign *c, const struct claim *claim)
{
    if (claim->kind == FINDING_FLAKY || rests_on_congestion(c, claim) || was_cut_short(c, claim))
        return SEVERITY_WARNING;
    if (verdicts_severity(c, claim->end, claim->trial->trouble) == SEVERITY_FAULT)
        return SEVERITY_FAULT;
    return verdicts_severity(c, claim->peer, claim->trial->trouble);
}

static void add_parts(struct campaign *c, const struct end *end, bool every_rail,
                      struct finding *finding)
{
    const struct node *node = &c->nodes[end->node];

    for (size_t i = 0; i < node->end_count; i++)
        if (&node->ends[i] == end || (every_rail && end_is_rdma(c, &node->ends[i])))
            demands_add_end(c, finding, &node->ends[i]);
}

void claim_file(struct campaign *c, const struct claim *claim, bool every_rail)
{
    static const struct {
        const char *words;
        const char *advice;
    } kinds[] = {
        [FINDING_PATH] = {"between them, though each works with others",
                          "check the switches and links on the way between them"},
        [FINDING_AMBIGUOUS] = {"between them, and nothing shows which end is at fault",
                               "run again with two more nodes that work; until then trust neither"},
        [FINDING_FLAKY] = {"now and then: it failed, and then passed",
                           "watch it in railcheck history; if it comes back, check the cable"},
    };
    bool congested = rests_on_congestion(c, claim);
    struct finding *finding;

    finding = finding_make(
        c->arena, claim->kind, severity_of(c, claim), claim->end->node,
        every_rail ? NULL : end_label(c, claim->end), "%s%s %s", every_rail ? "every rail " : "",
        explain_trouble(c, claim->end, claim->trial->trouble), kinds[claim->kind].words);
    finding->peer = claim_peer(claim);
    add_history(c, claim, finding);
    add_parts(c, claim->end, every_rail, finding);
    if (claim->peer)
        add_parts(c, claim->peer, every_rail, finding);
    demands_add_trial(c, finding, claim->trial);
    finding->demand.same_partner = claim->kind == FINDING_PATH;
    c->incomplete |= c->ended && congested && claim->kind == FINDING_AMBIGUOUS;
    if (congested)
        finding_advise(finding, "other traffic was in the way, so this convicts no card; run again "
                                "when the fabric is quiet");
    else if (claim->kind == FINDING_AMBIGUOUS && (!c->ended || c->stopped))
        finding_advise(finding,
                       "this was not followed up to the end; railcheck rerun will do that");
    else if (claim->kind == FINDING_AMBIGUOUS && claim->trial->trouble == TROUBLE_CORRUPT)
        finding_advise(finding,
                       "take both nodes out of use, and test their memory and cards at length");
    else
        finding_advise(finding, "%s", kinds[claim->kind].advice);
    finding_file_verdict(c, finding);
}
