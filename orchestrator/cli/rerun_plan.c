#include "cli/rerun_plan.h"

#include <stdlib.h>

#include "cli/rerun_nodes.h"
#include "cli/rerun_options.h"

int rerun_plan_make(struct invocation *call, struct parent *parent, struct rerun_plan *out,
                    struct error *err)
{
    struct roster *roster = &out->roster;

    *out = (struct rerun_plan){0};
    if (rerun_inherit_options(call, parent, err) < 0 ||
        rerun_gather_nodes(call, parent, roster, err) < 0)
        return -1;
    if (roster->node_count == 0)
        return 0;
    if (rerun_restore_options(call, parent, roster, &out->restored, err) < 0)
        return -1;
    out->forgets_medians = roster->median_count && rerun_changes_figures(call, parent);
    while (out->forgets_medians && roster->median_count)
        free(roster->medians[--roster->median_count].product);
    return 0;
}

void rerun_plan_free(struct rerun_plan *plan)
{
    roster_free(&plan->roster);
    strings_free(&plan->restored);
}
