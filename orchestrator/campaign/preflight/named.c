#include "campaign/preflight/named.h"

#include "campaign/fleet/exclusions.h"
#include "campaign/fleet/selection.h"

static bool holds_any(const struct fleet_node *node, const bool *rails)
{
    for (size_t i = 0; i < node->port_count; i++)
        if (node->ports[i].rail != NONE && rails[node->ports[i].rail])
            return true;
    return false;
}

static void judge_name(struct preflight *p, const char *name)
{
    bool rails[RAILS_MAX];

    selection_find_rails(p->fleet, name, rails);
    for (size_t n = 0; n < p->fleet->node_count; n++) {
        struct finding *finding;

        if (!p->fleet->nodes[n].present || p->nodes[n].lent ||
            holds_any(&p->fleet->nodes[n], rails) ||
            exclusions_cover_absence(p->fleet, n, NONE, name, NULL))
            continue;
        finding = finding_make(p->arena, FINDING_MISSING, preflight_severity(p, n), n, name,
                               "is named in --hca and is not there");
        preflight_add_inventory(p, n, finding);
        finding_advise(finding,
                       "check the name; if it is right, look for the card in lspci and dmesg");
        preflight_file(p, finding);
    }
}

void named_judge(struct preflight *p)
{
    for (size_t i = 0; i < p->settings->hcas.count; i++)
        if (!strings_contain(&p->settings->excluded_hcas, p->settings->hcas.items[i]))
            judge_name(p, p->settings->hcas.items[i]);
}
