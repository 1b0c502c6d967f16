#include "campaign/demands.h"

#include <math.h>

#include "campaign/evidence.h"

/* Those that show a check to work. */
static unsigned tests_of(enum check check)
{
    return check == CHECK_RDMA ? 1u << TEST_READ | 1u << TEST_WRITE : check_tests(check);
}

void demands_add_end(const struct campaign *c, struct finding *finding, const struct end *end)
{
    finding_add_part(finding, end->node, end->hca);
    finding->demand.check = end_lane(c, end)->check;
    finding->demand.tests |= tests_of(finding->demand.check);
}

void demands_add_trial(const struct campaign *c, struct finding *finding, const struct trial *trial)
{
    struct demand *demand = &finding->demand;
    int together = trial->trouble == TROUBLE_SLOW ? __builtin_popcountll(trial->crowd) : 0;

    demand->gate_gbps = fmax(demand->gate_gbps, trial->gate_gbps);
    demand->load = together > demand->load ? together : demand->load;
    demand->soak |= trial->in_soak;
    if (trial->test == TEST_LATENCY && trial->trouble == TROUBLE_SLOW) {
        demand->tests |= 1u << TEST_LATENCY;
        demand->limit_us = c->settings->max_latency_us;
    }
}

void demands_add_accused(const struct campaign *c, struct finding *finding, const struct end *end)
{
    int load = finding->demand.load;

    demands_add_end(c, finding, end);
    for (size_t i = 0; i < end->trial_count; i++)
        if (evidence_accuses(c, end->trials[i], end))
            demands_add_trial(c, finding, end->trials[i]);
    if (end->alone == MEASUREMENT_FAIL) /* It is as slow with no other load. */
        finding->demand.load = load;
}

void demands_complete(const struct campaign *c, struct finding *finding)
{
    const struct hca *hca;

    if (finding->kind == FINDING_TOOL && finding->demand.check == CHECK_LINKS)
        finding->demand.check = CHECK_TOOLS;
    /* A fault against the peers may stand in for one against --expect, and a warning cannot. */
    if (finding->kind == FINDING_MISMATCH && finding->severity == SEVERITY_WARNING &&
        !finding->demand.subject)
        finding->demand.subject = "";
    if (!finding->demand.tests)
        finding->demand.tests = tests_of(finding->demand.check);
    if (finding->node == NONE || finding->part_count)
        return;
    hca = node_hca_of_finding(&c->nodes[finding->node], finding);
    finding_add_part(finding, finding->node,
                     hca ? (size_t)(hca - c->nodes[finding->node].hcas) : NONE);
}
