#include "campaign/fleet/build.h"

#include <stdlib.h>

#include "campaign/fleet/ceilings.h"
#include "campaign/fleet/census.h"
#include "campaign/fleet/doubts.h"
#include "campaign/fleet/exclusions.h"
#include "campaign/fleet/fabrics.h"
#include "campaign/fleet/functions.h"
#include "campaign/fleet/gids.h"
#include "campaign/fleet/history.h"
#include "campaign/fleet/matching.h"
#include "campaign/fleet/nodes.h"
#include "campaign/fleet/roles.h"
#include "campaign/fleet/selection.h"

/* The questions that probes answer, each of which needs the answers before it. */
enum stage {
    STAGE_MATCHING, /* which ports are one rail? */
    STAGE_FABRICS,  /* which nodes are on one fabric? */
    STAGE_DOUBTS,   /* do the doubtful rails carry RDMA? */
    STAGE_DONE,
};

struct build {
    struct fleet *fleet;
    enum stage stage;
    struct probes probes;
    struct matching *matching;
    struct fabrics *fabrics;
    struct doubts doubts;
};

/* The user's names stand for rails, so they are read anew when ports have changed rails. */
static void apply_choices(struct fleet *fleet, bool matched)
{
    strings_free(&fleet->notes);
    census_take(fleet);
    selection_apply(fleet, matched);
    exclusions_apply(fleet);
}

struct build *build_start(struct fleet *fleet)
{
    struct build *build = xcalloc(1, sizeof *build);

    nodes_classify(fleet);
    history_mark(fleet);
    functions_assign_roles(fleet);
    gids_choose(fleet);
    build->fleet = fleet;
    build->matching = matching_start(fleet);
    apply_choices(fleet, false);
    return build;
}

static void end_stage(struct build *build)
{
    switch (build->stage++) {
    case STAGE_MATCHING:
        matching_finish(build->matching);
        apply_choices(build->fleet, true);
        roles_decide(build->fleet);
        build->fabrics = fabrics_start(build->fleet);
        break;
    case STAGE_FABRICS:
        fabrics_finish(build->fabrics);
        nodes_find_kinds(build->fleet);
        nodes_order(build->fleet);
        doubts_start(&build->doubts, build->fleet);
        break;
    case STAGE_DOUBTS:
        roles_drop_others(build->fleet);
        census_take(build->fleet);
        ceilings_find(build->fleet);
        break;
    case STAGE_DONE:
        abort();
    }
}

/* IP checks run between the ports of a rail too, so they need the matching. */
static bool may_probe(const struct build *build)
{
    const struct settings *settings = build->fleet->settings;

    return settings_want(settings, CHECK_RDMA) ||
           (build->stage == STAGE_MATCHING &&
            (settings_want(settings, CHECK_PING) || settings_want(settings, CHECK_IPERF3)));
}

static void take_and_plan(struct build *build)
{
    struct probes answered = build->probes;

    build->probes = (struct probes){0};
    switch (may_probe(build) ? build->stage : STAGE_DONE) {
    case STAGE_MATCHING:
        matching_take(build->matching, &answered);
        matching_plan(build->matching, &build->probes);
        break;
    case STAGE_FABRICS:
        fabrics_take(build->fabrics, &answered);
        fabrics_plan(build->fabrics, &build->probes);
        break;
    case STAGE_DOUBTS:
        doubts_take(&build->doubts, build->fleet, &answered);
        doubts_plan(&build->doubts, build->fleet, &build->probes);
        break;
    case STAGE_DONE:
        break;
    }
    probes_clear(&answered);
}

struct probes *build_next_probes(struct build *build)
{
    for (take_and_plan(build); !build->probes.count && build->stage != STAGE_DONE;
         take_and_plan(build))
        end_stage(build);
    return &build->probes;
}

void build_finish(struct build *build)
{
    while (build->stage != STAGE_DONE)
        end_stage(build);
    probes_clear(&build->probes);
    free(build);
}
