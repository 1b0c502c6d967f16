#include "campaign/preflight/unfit.h"

void unfit_judge(struct preflight *p)
{
    struct strings *labels = arena_list(p->arena);
    struct finding *finding;

    for (size_t n = 0; n < p->fleet->node_count; n++) {
        for (size_t i = 0; i < p->fleet->nodes[n].port_count; i++) {
            const struct fleet_port *port = &p->fleet->nodes[n].ports[i];

            if (port->role == ROLE_NO_RDMA && !strings_contain(labels, port->label))
                strings_add(labels, port->label);
        }
    }
    if (!labels->count)
        return;
    finding = finding_make(p->arena, FINDING_FABRIC, SEVERITY_WARNING, NONE,
                           labels->count == 1 ? labels->items[0] : NULL,
                           "%s%sled to a network without RDMA, and was not tested",
                           labels->count > 1 ? arena_fold(p->arena, labels) : "",
                           labels->count > 1 ? " each " : "");
    strings_add(&finding->evidence,
                "the port is active, and no short RDMA probe between nodes got through on it");
    finding_advise(finding, "if jobs are to use it, name it in --hca to find the fault; if not, "
                            "name it in --exclude-hca");
    preflight_file(p, finding);
}
