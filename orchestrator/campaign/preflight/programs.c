#include "campaign/preflight/programs.h"

#include "campaign/preflight/majority.h"
#include "common/number_text.h"

static const char *first_lacking(const struct fleet_node *node, enum check check)
{
    for (size_t i = 0; i < COUNT_OF(check_rows[check].programs); i++)
        if (check_rows[check].programs[i] &&
            !strings_contain(&node->report->programs, check_rows[check].programs[i]))
            return check_rows[check].programs[i];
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
    finding->harm = settings_require(p->settings, check) ? HARM_CERTAIN : HARM_POSSIBLE;
    if (holders)
        strings_addf(&finding->evidence, "it is on %s", counted(holders, "other node").text);
    else
        strings_addf(&finding->evidence, "--checks asks for %s", check_names[check]);
    finding_advise(finding, "install %s, or leave %s out of --checks", check_rows[check].package,
                   check_names[check]);
    preflight_file(p, finding);
}

/* Files a finding for each node that should have the check's programs. Returns the others that lack
 * them. */
static struct strings *judge_check(struct preflight *p, enum check check, size_t *holders)
{
    struct strings *excused = arena_list(p->arena);
    struct majority have = majority_create(p->fleet);

    for (size_t n = 0; n < p->fleet->node_count; n++)
        if (p->fleet->nodes[n].present)
            majority_count(&have, n, programs_present(&p->fleet->nodes[n], check));
    for (size_t n = 0; n < p->fleet->node_count; n++) {
        if (!p->fleet->nodes[n].present || programs_present(&p->fleet->nodes[n], check))
            continue;
        if (settings_require(p->settings, check) || majority_holds(&have, n))
            report_lack(p, n, check, have.holders);
        else
            strings_add(excused, fleet_node_id(p->fleet, n));
    }
    *holders = have.holders;
    majority_free(&have);
    return excused;
}

void programs_judge(struct preflight *p)
{
    for (enum check check = 0; check < CHECK_COUNT; check++) {
        struct strings *excused;
        const char *where;
        size_t holders;

        if (!check_needs_partner(check) || !settings_want(p->settings, check))
            continue;
        excused = judge_check(p, check, &holders);
        where = arena_fold(p->arena, excused);
        if (!excused->count) {
            p->checks |= (unsigned)(holders > 0) << check;
        } else if (check == CHECK_IPERF3 && !(p->settings->dropped_checks >> CHECK_TCP & 1)) {
            p->checks |= 1u << CHECK_TCP;
            strings_addf(&p->notes, "iperf3 is %s%s, so the agent's own tcp check ran in its place",
                         holders ? "not on " : "on no node", holders ? where : "");
        } else if (holders > 1) {
            p->checks |= 1u << check;
            strings_addf(&p->notes, "%s was skipped on %s, for lack of the program",
                         check_names[check], where);
        } else {
            strings_addf(&p->notes, "%s was skipped: %s has it", check_names[check],
                         holders ? "only one node" : "no node");
        }
    }
}
