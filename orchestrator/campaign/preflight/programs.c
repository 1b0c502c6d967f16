#include "campaign/preflight/programs.h"

#include "common/number_text.h"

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

static const char *first_lacking(const struct fleet_node *node, enum check check)
{
    for (size_t i = 0; i < COUNT_OF(needs[check].programs); i++)
        if (needs[check].programs[i] &&
            !strings_contain(&node->report->programs, needs[check].programs[i]))
            return needs[check].programs[i];
    return NULL;
}

bool programs_present(const struct fleet_node *node, enum check check)
{
    return node->present && !first_lacking(node, check);
}

static void report_lack(struct preflight *p, size_t node, enum check check, size_t holders)
{
    struct finding *finding =
        finding_make(p->arena, FINDING_TOOL, SEVERITY_FAULT, node, NULL, "has no %s",
                     first_lacking(&p->fleet->nodes[node], check));

    finding->demand.check = check;
    if (holders)
        strings_addf(&finding->evidence, "it is on %s", counted(holders, "other node").text);
    else
        strings_addf(&finding->evidence, "--checks asks for %s", check_names[check]);
    finding_advise(finding, "install %s, or leave %s out of --checks", needs[check].package,
                   check_names[check]);
    preflight_file(p, finding);
}

/* Whether any node can run it. */
static bool judge_check(struct preflight *p, enum check check)
{
    size_t holders = 0;

    for (size_t i = 0; i < p->fleet->node_count; i++)
        holders += programs_present(&p->fleet->nodes[i], check);
    if (holders || settings_require(p->settings, check))
        for (size_t i = 0; i < p->fleet->node_count; i++)
            if (p->fleet->nodes[i].present && !programs_present(&p->fleet->nodes[i], check))
                report_lack(p, i, check, holders);
    return holders;
}

static bool any_present(const struct preflight *p)
{
    for (size_t i = 0; i < p->fleet->node_count; i++)
        if (p->fleet->nodes[i].present)
            return true;
    return false;
}

void programs_judge(struct preflight *p)
{
    for (enum check check = CHECK_RDMA; check < CHECK_COUNT; check++) {
        if (!settings_want(p->settings, check))
            continue;
        if (judge_check(p, check)) {
            p->checks |= 1u << check;
        } else if (check == CHECK_IPERF3 && !p->settings->checks && judge_check(p, CHECK_TCP)) {
            p->checks |= 1u << CHECK_TCP;
            strings_addf(&p->notes,
                         "iperf3 is on no node, so the agent's own tcp check ran in its place");
        } else if (!settings_require(p->settings, check) && any_present(p)) {
            strings_addf(&p->notes, "%s was skipped: no node has it", check_names[check]);
        }
    }
}
