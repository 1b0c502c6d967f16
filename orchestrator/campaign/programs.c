#include "campaign/programs.h"

#include "campaign/output.h"
#include "model/figure.h"

static const struct {
    const char *programs[2];
    const char *package;
} needs[CHECK_COUNT] = {
    [CHECK_PING] = {{"ping"}, "iputils"},
    [CHECK_IPERF3] = {{"iperf3"}, "iperf3"},
    [CHECK_TCP] = {{"tcp"}, "the agent that came with this railcheck"},
    [CHECK_RDMACM] = {{"rping", "ucmatose"}, "rdmacm-utils (librdmacm-utils)"},
    [CHECK_UCX] = {{"ucx_perftest"}, "ucx-utils (ucx)"},
};

static const char *first_lacking(const struct node *node, enum check check)
{
    for (size_t i = 0; i < COUNT_OF(needs[check].programs); i++)
        if (needs[check].programs[i] &&
            !strings_contain(&node->report->programs, needs[check].programs[i]))
            return needs[check].programs[i];
    return NULL;
}

bool programs_present(const struct node *node, enum check check)
{
    return node->state == NODE_PRESENT && !first_lacking(node, check);
}

static void report_lack(struct campaign *c, size_t node, enum check check, size_t holders)
{
    struct finding *finding = finding_make(c, FINDING_TOOL, SEVERITY_FAULT, node, NULL, "has no %s",
                                           first_lacking(&c->nodes[node], check));

    if (holders)
        strings_addf(&finding->evidence, "it is on %s", counted(holders, "other node").text);
    else
        strings_addf(&finding->evidence, "--checks asks for %s", check_names[check]);
    finding_advise(finding, "install %s, or leave %s out of --checks", needs[check].package,
                   check_names[check]);
    finding_file(c, finding);
}

/* Whether any node can run it. */
static bool judge_check(struct campaign *c, enum check check)
{
    size_t holders = 0;

    for (size_t i = 0; i < c->node_count; i++)
        holders += programs_present(&c->nodes[i], check);
    if (holders || settings_require(c->settings, check))
        for (size_t i = 0; i < c->node_count; i++)
            if (c->nodes[i].state == NODE_PRESENT && !programs_present(&c->nodes[i], check))
                report_lack(c, i, check, holders);
    return holders;
}

static bool any_present(const struct campaign *c)
{
    for (size_t i = 0; i < c->node_count; i++)
        if (c->nodes[i].state == NODE_PRESENT)
            return true;
    return false;
}

unsigned programs_judge(struct campaign *c)
{
    unsigned checks = 0;

    for (enum check check = CHECK_RDMA; check < CHECK_COUNT; check++) {
        if (!settings_want(c->settings, check))
            continue;
        if (judge_check(c, check)) {
            checks |= 1u << check;
        } else if (check == CHECK_IPERF3 && !c->settings->checks && judge_check(c, CHECK_TCP)) {
            checks |= 1u << CHECK_TCP;
            output_note(c, "iperf3 is on no node, so the agent's own tcp check ran in its place");
        } else if (!settings_require(c->settings, check) && any_present(c)) {
            output_note(c, "%s was skipped: no node has it", check_names[check]);
        }
    }
    return checks;
}
