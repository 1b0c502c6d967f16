#include "campaign/preflight/split.h"

enum {
    FABRICS_NAMED = 6
};

void split_judge(struct preflight *p)
{
    const struct fleet *fleet = p->fleet;
    struct strings *named = arena_list(p->arena);
    struct finding *finding;
    const char *list;

    if (fleet->fabric_count < 2)
        return;
    for (size_t fabric = 0; fabric < fleet->fabric_count && fabric < FABRICS_NAMED; fabric++) {
        struct strings *nodes = arena_list(p->arena);

        for (size_t n = 0; n < fleet->node_count; n++)
            if (fleet->nodes[n].present && fleet->nodes[n].fabric == fabric)
                strings_add(nodes, fleet_node_id(fleet, n));
        strings_addf(named, "(%s)", arena_fold(p->arena, nodes));
    }
    list = arena_text(p->arena, "%s%s", arena_join(p->arena, named),
                      fleet->fabric_count > FABRICS_NAMED ? " and more" : "");
    strings_addf(&p->notes,
                 "the nodes are on %zu separate fabrics, and each was tested within itself: %s",
                 fleet->fabric_count, list);
    if (!fleet->split_unexplained)
        return;
    finding = finding_make(p->arena, FINDING_FABRIC, SEVERITY_WARNING, NONE, NULL,
                           "the nodes form %zu fabrics that no rail joins", fleet->fabric_count);
    strings_addf(&finding->evidence, "probes pass within each of %s, and on no rail between them",
                 list);
    finding_advise(finding,
                   "if they are meant to be one, check the uplinks, and the partitions or subnets");
    preflight_file(p, finding);
}
