#include "campaign/coverage.h"

#include <stdlib.h>

#include "campaign/output.h"
#include "campaign/preflight/programs.h"

static bool has_end(const struct campaign *c, const struct node *node, enum check check,
                    size_t rail)
{
    for (size_t i = 0; i < node->end_count; i++)
        if (end_lane(c, &node->ends[i])->check == check &&
            end_lane(c, &node->ends[i])->rail == rail)
            return true;
    return false;
}

static bool could_have_end(const struct campaign *c, size_t node, enum check check, size_t rail)
{
    const struct hca *hca = rail == NONE ? NULL : node_hca_on(&c->nodes[node], rail);

    return programs_present(&c->fleet->nodes[node], check) &&
           (rail == NONE || (hca && hca->use == USE_READY));
}

/* Nodes that lack what most of their kind have are untested. Returns whether any node has it. */
static bool judge_network(struct campaign *c, enum check check, size_t rail)
{
    int *lead = xcalloc(c->fleet->kind_count, sizeof *lead); /* of those that have it */
    struct strings *lacking = arena_list(c->arena);
    bool any = false;

    for (size_t n = 0; n < c->node_count; n++) {
        bool has = has_end(c, &c->nodes[n], check, rail);

        any |= has;
        lead[c->nodes[n].kind] += has ? 1 : -could_have_end(c, n, check, rail);
    }
    for (size_t n = 0; any && n < c->node_count; n++) {
        struct node *node = &c->nodes[n];

        if (lead[node->kind] < 0 || node_is_spare(c, n) || has_end(c, node, check, rail) ||
            !could_have_end(c, n, check, rail))
            continue;
        node_leave_untested(node, "it has no address on a network that its peers are on");
        strings_add(lacking, node_id(c, n));
    }
    if (lacking->count)
        output_note(c,
                    "%s could not run on %s of %s: no interface is up there with an address that "
                    "its peers can reach",
                    check_names[check],
                    rail == NONE ? "the primary network" : c->fleet->rails[rail].name,
                    arena_fold(c->arena, lacking));
    free(lead);
    return any;
}

void coverage_judge(struct campaign *c, unsigned checks)
{
    size_t present = 0;

    for (size_t n = 0; n < c->node_count; n++)
        present += c->nodes[n].state == NODE_PRESENT;
    for (enum check check = 0; check < CHECK_COUNT && present > 1; check++) {
        bool any;

        if (!(checks >> check & 1) || check == CHECK_RDMA)
            continue;
        any = judge_network(c, check, NONE);
        for (size_t rail = 0;
             rail < c->fleet->rail_count && check_rows[check].traffic != TRAFFIC_STREAM; rail++)
            any |= judge_network(c, check, rail);
        if (!any)
            output_note(c, "%s was skipped: no two nodes share a network for it",
                        check_names[check]);
    }
}
