#include "campaign/preflight/device_files.h"

#include <math.h>

/* Pods are mostly given all of their host's rails, or at most half of them. */
void device_files_judge(struct preflight *p, size_t node)
{
    const struct fleet_node *own = &p->fleet->nodes[node];
    const struct fleet_port *end = END_OF(own->ports, own->port_count);
    struct strings *lacking = arena_list(p->arena);
    struct finding *finding;
    double best_gbps = 0;
    size_t given = 0;

    for (const struct fleet_port *port = own->ports; port < end; port++) {
        if (!port->fastest)
            continue;
        given++;
        best_gbps = fmax(best_gbps, port->facts->gbps);
    }
    for (const struct fleet_port *port = own->ports; port < end; port++)
        if (port->role == ROLE_NOT_GIVEN && !port_is_excluded(port) && !port->facts->front_end &&
            fleet_port_is_usable(p->fleet, port) && port->facts->gbps >= best_gbps)
            strings_add(lacking, port->label);
    if (!lacking->count || lacking->count >= given || p->settings->hcas.count)
        return;
    finding =
        finding_make(p->arena, FINDING_MISMATCH, SEVERITY_WARNING, node, NULL,
                     "lacks the file in /dev/infiniband for %s", arena_fold(p->arena, lacking));
    strings_add(&finding->evidence, "most of its rails have one; no job can use a port without it");
    finding_advise(finding,
                   "check udev or the pod's devices; if it is meant to be so, use --exclude-hca");
    preflight_file(p, finding);
}
