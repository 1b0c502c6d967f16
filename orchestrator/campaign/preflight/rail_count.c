#include "campaign/preflight/rail_count.h"

#include "campaign/fleet/exclusions.h"
#include "common/number_text.h"

void rail_count_judge(struct preflight *p, size_t node)
{
    const struct fleet_node *own = &p->fleet->nodes[node];
    size_t ready = preflight_count_use(p, node, USE_READY);
    struct finding *finding;

    if (p->nodes[node].has_fault || p->nodes[node].lent)
        return;
    if (p->settings->rails > 0 && own->port_count &&
        ready < (size_t)exclusions_rails_needed(p->fleet, node, NONE, ready))
        finding = finding_make(p->arena, FINDING_MISSING, SEVERITY_FAULT, node, NULL,
                               "has %s, and --rails asks for %d",
                               counted(ready, "usable rail").text, p->settings->rails);
    else if (ready == 0 && settings_require(p->settings, CHECK_RDMA))
        finding = finding_make(p->arena, FINDING_NOT_READY, SEVERITY_FAULT, node, NULL,
                               "has no usable RDMA device, and --checks asks for rdma");
    else
        return;
    preflight_add_inventory(p, node, finding);
    finding_advise(finding, "check the options; if they are right, see ibstatus and dmesg there");
    preflight_file(p, finding);
}
