/* A rail that is down on all of a group's nodes, while it is up elsewhere, is their switch. */
#include "campaign/census.h"
#include "campaign/fleet.h"
#include "campaign/output.h"

static void judge_group(struct campaign *c, const size_t *members, size_t count, size_t rail,
                        const struct census *all)
{
    struct strings *down = output_list(c);
    bool judged = false;
    struct finding *finding;

    for (size_t i = 0; i < count; i++) {
        const struct node *node = &c->nodes[members[i]];
        const struct hca *hca = rails_hca_of(node, rail);

        if (!hca || (hca->use == USE_EXCLUDED && !port_is_active(hca->port)))
            continue;
        if (hca->use != USE_DOWN || !census_expects_port(&all[node->kind * c->rail_count + rail]))
            return;
        strings_add(down, node_id(c, members[i]));
        judged |= !node_is_partner(c, members[i]);
    }
    if (down->count < GROUP_LEAST)
        return;
    for (size_t i = 0; i < count; i++) {
        struct hca *hca = rails_hca_of(&c->nodes[members[i]], rail);

        if (hca && hca->use == USE_DOWN) {
            hca->use = USE_UNTESTABLE;
            hca->reason = "its rail fails in the fabric";
        }
    }
    finding = finding_make(c, FINDING_FABRIC, SEVERITY_FAULT, NONE, c->rails[rail].name,
                           "is down across switch group %s", c->roster->nodes[members[0]].group);
    strings_addf(&finding->evidence, "the port is not active on %s, and is in other groups",
                 output_fold(c, down));
    finding_advise(finding, "check the switch that they hang on, before any card");
    if (judged)
        finding_file(c, finding);
    else
        finding_note_of_partners(c, finding);
}

void switches_judge(struct campaign *c, const struct census *all)
{
    for (size_t start = 0, end = 0; start < c->node_count; start = end) {
        size_t group = c->nodes[c->order[start]].group;

        while (end < c->node_count && c->nodes[c->order[end]].group == group)
            end++;
        for (size_t rail = 0; group != NONE && rail < c->rail_count; rail++)
            judge_group(c, c->order + start, end - start, rail, all);
    }
}
