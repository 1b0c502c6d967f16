#include "campaign/demands.h"
#include "campaign/live.h"
#include "campaign/output.h"

static const struct {
    enum finding_kind kind;
    const char *message; /* followed by the check's name */
    const char *advice;
    enum cause cause;
} own_faults[] = {
    [OUTCOME_NOT_READY] = {FINDING_NOT_READY, "cannot set up for", "mend what the evidence names"},
    [OUTCOME_TOOL] = {FINDING_TOOL, "has a broken program for",
                      "run it there by hand, and reinstall it"},
    [OUTCOME_BLOCKED] = {FINDING_BLOCKED, "has a firewall in the way of",
                         "open TCP between the nodes, or leave this check out of --checks",
                         CAUSE_FIREWALL},
    [OUTCOME_LIMITED] = {FINDING_BLOCKED, "has a limit on its login in the way of",
                         "raise the limit that the evidence names, in the login's rc files or in "
                         "/etc/security/limits.d",
                         CAUSE_LIMIT},
    [OUTCOME_MISROUTED] = {FINDING_ROUTING, "sends through other NICs than those under test in",
                           "check its routes, ip rule and ARP settings"},
};

static bool on_every_lane(const struct job *job, const struct job_result *result,
                          const struct sample *like)
{
    uint64_t lanes = 0;
    size_t count = 0;

    for (size_t i = 0; i < result->sample_count; i++) {
        const struct sample *sample = &result->samples[i];

        if (sample->outcome == like->outcome && sample->side == like->side &&
            !(lanes >> sample->lane & 1)) {
            lanes |= (uint64_t)1 << sample->lane;
            count++;
        }
    }
    return count == job->lane_count && count > 1;
}

static void take_out(struct campaign *c, struct end *end, enum outcome outcome, bool whole)
{
    struct hca *hca = end_hca(c, end);
    bool broken = outcome != OUTCOME_NOT_TESTABLE && outcome != OUTCOME_LIMITED;

    end->out = true;
    end->waived = outcome == OUTCOME_NOT_TESTABLE && !end_is_rdma(c, end) &&
                  !settings_require(c->settings, end_lane(c, end)->check);
    if (!hca || !end_is_rdma(c, end))
        return;
    hca->use = broken ? USE_BROKEN : USE_UNTESTABLE;
    hca->reason = broken                       ? "it failed by itself"
                  : outcome == OUTCOME_LIMITED ? "a limit of the login stopped its test"
                                               : "its device cannot do this test";
    hca->condemned |= broken && !whole;
}

/* A node can do its RDMA work without the programs of the other checks. */
static enum harm harm_of(const struct campaign *c, enum check check, enum outcome outcome)
{
    return check == CHECK_RDMA || outcome == OUTCOME_MISROUTED ||
                   settings_require(c->settings, check)
               ? HARM_CERTAIN
               : HARM_POSSIBLE;
}

static void judge_sample(struct campaign *c, const struct pair *pair,
                         const struct job_result *result, const struct sample *sample,
                         unsigned *told)
{
    struct end *end = pair->job_legs[sample->lane]->ends[sample->side];
    bool whole = on_every_lane(&pair->job, result, sample);
    const char *check = check_names[pair->job.check],
               *detail = sample->detail ? sample->detail : "it failed";
    unsigned bit = 1u << (2 * sample->outcome + (unsigned)sample->side);
    enum severity severity = SEVERITY_FAULT;
    struct finding *finding;

    if (end->out)
        return;
    if (sample->outcome == OUTCOME_NOT_READY && c->preflight->nodes[end->node].lacks_memlock) {
        take_out(c, end, OUTCOME_LIMITED, whole); /* The finding on its limit says why. */
        return;
    }
    take_out(c, end, sample->outcome, whole);
    if (sample->outcome == OUTCOME_NOT_TESTABLE) {
        output_note(c, "%s could not be tested everywhere: %s", check, detail);
        return;
    }
    if (whole && *told & bit)
        return;
    *told |= bit;
    if (own_faults[sample->outcome].kind == FINDING_BLOCKED)
        severity = SEVERITY_WARNING;
    else if (pair->job.check == CHECK_RDMA && !whole &&
             (pair->purpose != PURPOSE_SURVEY || pair->attempt < c->settings->attempts))
        severity = node_severity(c, end->node);
    finding = finding_make(c->arena, own_faults[sample->outcome].kind, severity, end->node,
                           whole ? NULL : end_label(c, end), "%s %s",
                           own_faults[sample->outcome].message, check);
    finding->cause = own_faults[sample->outcome].cause;
    finding->harm = harm_of(c, pair->job.check, sample->outcome);
    for (size_t i = 0; i < pair->job.lane_count; i++)
        if (whole || i == sample->lane)
            demands_add_end(c, finding, pair->job_legs[i]->ends[sample->side]);
    strings_add(&finding->evidence, detail);
    finding_advise(finding, "%s", own_faults[sample->outcome].advice);
    finding_file(c, finding);
}

/* A lost link explains the end's failures, which then accuse none of its partners. */
static void judge_reading(struct campaign *c, const struct leg *leg,
                          const struct counter_reading *reading)
{
    struct end *end = leg->ends[reading->side];
    struct hca *hca = end_hca(c, end);

    link_errors_judge(c, end->node, hca, &reading->window);
    end->out |= hca->link_dropped && (c->settings->rails > 0 || leg->trial || end->trial_count);
}

/* A fault that has been found already explains a low figure, which then accuses no partner. */
static void explain_slowness(struct campaign *c, const struct leg *leg)
{
    for (int side = 0; side < 2 && leg->trial && leg->trial->trouble == TROUBLE_SLOW; side++) {
        struct hca *hca = leg_is_rdma(c, leg) ? end_hca(c, leg->ends[side]) : NULL;

        if (!hca || hca->slowed_by != CAUSE_PCIE)
            continue;
        leg->ends[side]->out = true;
        hca->use = USE_UNTESTABLE;
        hca->reason = "a PCIe link on its way holds it back";
    }
}

void symptoms_judge(struct campaign *c, const struct pair *pair, const struct job_result *result)
{
    unsigned told = 0;

    for (size_t i = 0; i < result->sample_count; i++)
        if (result->samples[i].outcome > OUTCOME_CORRUPT)
            judge_sample(c, pair, result, &result->samples[i], &told);
    for (size_t i = 0; i < pair->job.lane_count; i++)
        explain_slowness(c, pair->job_legs[i]);
    if (!settings_want(c->settings, CHECK_LINKS) && !c->settings->soak_ms)
        return;
    for (size_t i = 0; i < result->reading_count; i++)
        judge_reading(c, pair->job_legs[result->readings[i].lane], &result->readings[i]);
}

void symptoms_count_broken(struct campaign *c, const struct pair *pair,
                           const struct job_result *result, int side)
{
    struct node *node = &c->nodes[pair->nodes[side]];
    size_t earlier = node->broken_with;
    struct finding *finding;

    node->broken_with = pair->nodes[!side];
    if (++node->broken_pairs != BROKEN_PAIRS || earlier == node->broken_with)
        return;
    finding = finding_make(c->arena, FINDING_UNREACHABLE, SEVERITY_WARNING, pair->nodes[side], NULL,
                           "was given up, as its pairs did not finish: %s", result->broken);
    strings_addf(&finding->evidence, "it was tried with %s and %s", node_id(c, earlier),
                 node_id(c, node->broken_with));
    finding_add_log(finding, &result->logs[side]);
    finding_advise(finding,
                   "check that --timeout leaves room for --duration; then the node's load");
    finding_file(c, finding);
}
