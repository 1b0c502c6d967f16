/* What is settled before the first pair. */
#include "campaign/evidence.h"
#include "campaign/fleet.h"
#include "campaign/health.h"
#include "campaign/output.h"
#include "campaign/standing.h"
#include "campaign/verdicts.h"

void stock_pass_over(struct campaign *c)
{
    for (size_t i = 0; i < c->node_count; i++) {
        if (!roster_node_is_visited(&c->roster->nodes[i], c->settings)) {
            c->nodes[i].state = NODE_GONE;
            c->awaited--;
        }
    }
}

static void report_provision_errors(struct campaign *c)
{
    for (size_t i = 0; i < c->node_count; i++) {
        const char *cause = c->roster->nodes[i].provision_error;
        struct finding *finding;

        if (!cause || standing_withholds_node(c, i))
            continue;
        finding = finding_make(c, FINDING_PROVISION, SEVERITY_WARNING, i, NULL,
                               "could not be provisioned: %s", cause);
        strings_add(&finding->evidence, "it was not logged in to");
        finding_advise(finding, "check the ID and the provider's options, then railcheck rerun");
        finding_file(c, finding);
    }
}

void stock_take(struct campaign *c)
{
    fleet_arrange(c);
    rails_assign(c);
    choice_apply(c);
    report_provision_errors(c);
    unready_judge(c);
    if (settings_want(c->settings, CHECK_LINKS)) {
        links_judge(c);
        mismatch_judge(c);
    }
    expect_judge(c);
    health_judge(c);
    readiness_judge(c);
    tools_judge(c);
    lanes_build(c);
    evidence_calibrate(c);
    evidence_weigh(c);
}
