#include "campaign/verdicts.h"

#include "campaign/demands.h"
#include "campaign/evidence.h"
#include "campaign/output.h"

static const enum finding_kind kind_of_trouble[] = {
    [TROUBLE_SLOW] = FINDING_SLOW,
    [TROUBLE_DEAD] = FINDING_NO_TRAFFIC,
    [TROUBLE_CORRUPT] = FINDING_CORRUPT,
};

/* An end that passes with others is still no spare for a failure of its own. */
static bool is_above_suspicion(const struct end *end)
{
    for (size_t i = 0; i < end->trial_count; i++)
        if (end->trials[i]->trouble == TROUBLE_CORRUPT && end->trials[i]->account != ACCOUNT_END)
            return false;
    return end->standing == STANDING_CLEAR && !end->on_path;
}

static bool failed_a_last_attempt(const struct end *end)
{
    for (size_t i = 0; i < end->trial_count; i++)
        if (end->trials[i]->final && !end->trials[i]->recovered)
            return true;
    return false;
}

enum severity verdicts_severity(const struct campaign *c, const struct end *end,
                                enum trouble trouble)
{
    int needed = c->settings->rails;

    if (needed <= 0 || !end_is_rdma(c, end) || !trouble_may_be_retried(c->settings, trouble) ||
        failed_a_last_attempt(end))
        return SEVERITY_FAULT;
    return (int)node_count_rails(c, end->node, is_above_suspicion) >= needed ? SEVERITY_WARNING
                                                                             : SEVERITY_FAULT;
}

void verdicts_accuse_hca(const struct campaign *c, const struct end *end, enum hca_status status)
{
    struct hca *hca = end_hca(c, end);

    if (hca && hca->accused < status)
        hca->accused = status;
}

static bool blames_host(const struct end *end)
{
    return end->standing == STANDING_CONVICTED && end->alone == MEASUREMENT_PASS;
}

/* A finding with no HCA stands for all convicted rails, or for those that the host holds back. */
static bool is_in_finding(const struct campaign *c, const struct end *other, const struct end *end,
                          bool whole)
{
    return other == end ||
           (whole && end_is_rdma(c, other) && other->standing == STANDING_CONVICTED &&
            (blames_host(other) || !blames_host(end)));
}

static void file_conviction(struct campaign *c, const struct end *end, const char *hca,
                            const char *message)
{
    const struct node *node = &c->nodes[end->node];
    bool whole = !hca && end_is_rdma(c, end);
    struct finding *finding =
        finding_make(c->arena, kind_of_trouble[end->trouble],
                     verdicts_severity(c, end, end->trouble), end->node, hca, "%s", message);

    explain_conviction(c, end, finding);
    for (size_t i = 0; i < node->end_count; i++)
        if (is_in_finding(c, &node->ends[i], end, whole))
            demands_add_accused(c, finding, &node->ends[i]);
    if (blames_host(end))
        finding_advise(
            finding, "look for a shared PCIe link, ACS, the IOMMU or slow memory; the cards work");
    else if (whole)
        finding_advise(finding,
                       "look at what its rails share: driver, network settings, PCIe, the switch");
    finding_file_verdict(c, finding);
}

static void judge_node(struct campaign *c, const struct node *node)
{
    struct strings *crowded = NULL;
    const struct end *gravest = NULL, *in_host = NULL;
    size_t convicted = 0, others = 0;

    for (size_t i = 0; i < node->end_count; i++) {
        const struct end *end = &node->ends[i];

        if (!end_is_rdma(c, end) || end->standing == STANDING_FABRIC)
            continue;
        others += end->standing != STANDING_CONVICTED && end->standing != STANDING_OUT;
        if (end->standing != STANDING_CONVICTED)
            continue;
        convicted++;
        if (!gravest || end->trouble > gravest->trouble || blames_host(gravest))
            gravest = end;
    }
    for (size_t i = 0; i < node->end_count; i++) {
        const struct end *end = &node->ends[i];

        if (end->standing != STANDING_CONVICTED)
            continue;
        verdicts_accuse_hca(c, end, blames_host(end) ? HCA_SUSPECT : HCA_BAD);
        if (blames_host(end)) {
            in_host = end;
            crowded = crowded ? crowded : arena_list(c->arena);
            strings_add(crowded, end_label(c, end));
        } else if (!end_is_rdma(c, end) || others || convicted == 1) {
            file_conviction(c, end, end_label(c, end), explain_trouble(c, end, end->trouble));
        }
    }
    if (convicted > 1 && !others && !blames_host(gravest))
        file_conviction(c, gravest, NULL,
                        arena_text(c->arena, "%s on every rail",
                                   explain_trouble(c, gravest, gravest->trouble)));
    else if (in_host)
        file_conviction(c, in_host, NULL,
                        arena_text(c->arena,
                                   "is slow on %s with all rails loaded, and fast on each alone",
                                   arena_fold(c->arena, crowded)));
}

void verdicts_draw(struct campaign *c, bool final)
{
    output_record(c, (struct record){RECORD_VERDICTS});
    for (size_t n = 0; n < c->node_count; n++) {
        c->nodes[n].accused = NODE_GOOD;
        for (size_t i = 0; i < c->nodes[n].hca_count; i++)
            c->nodes[n].hcas[i].accused = HCA_UNTESTED;
    }
    fabric_draw(c);
    for (size_t n = 0; n < c->node_count; n++)
        judge_node(c, &c->nodes[n]);
    claims_draw(c, final);
}
