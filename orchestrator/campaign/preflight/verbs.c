#include "campaign/preflight/verbs.h"

void verbs_judge(struct preflight *p, size_t node)
{
    bool all = preflight_count_use(p, node, USE_BROKEN) > 1 &&
               preflight_count_use(p, node, USE_READY) == 0;

    for (size_t i = 0; i < p->fleet->nodes[node].port_count; i++) {
        struct port_result *result = &p->nodes[node].ports[i];
        struct finding *finding;

        if (result->use != USE_BROKEN)
            continue;
        result->condemned = !all;
        finding = finding_make(p->arena, FINDING_NOT_READY, preflight_severity(p, node), node,
                               all ? NULL : p->fleet->nodes[node].ports[i].label,
                               all ? "cannot do RDMA on any HCA" : "cannot be used for RDMA");
        strings_add(&finding->evidence, result->reason);
        finding_advise(finding, "mend that, and confirm with ibv_devinfo as the login user");
        preflight_file(p, finding);
        if (all)
            return;
    }
}
