#include <stdlib.h>
#include <string.h>

#include "cli/rerun_plan.h"
#include "cli/schedulers.h"
#include "db/parent.h"

static void tell_plan(const struct rerun_plan *plan, int campaign)
{
    for (size_t i = 0; i < plan->restored.count; i++) {
        char *option = text_printable(plan->restored.items[i]);

        fprintf(stderr, "using --%s%s, which an open finding needs\n", option,
                strchr(option, '=')[1] ? "" : "''");
        free(option);
    }
    if (plan->forgets_medians)
        fprintf(stderr, "with these options the figures cannot be held against campaign %d's\n",
                campaign);
}

static int show_parent(const struct options *options, struct db *db, int campaign)
{
    struct error err;

    fprintf(stderr, "nothing to run again: every node of campaign %d is good\n", campaign);
    if (options->dry_run || command_write_reports(db, campaign, options, &err) == 0)
        return EXIT_PASS;
    return command_fail(EXIT_INCOMPLETE, &err);
}

static int rerun_parent(struct invocation *call, struct db *db, int campaign, struct parent *parent)
{
    struct rerun_plan plan;
    struct error err;
    int status;

    if (rerun_plan_make(call, parent, &plan, &err) < 0 ||
        command_check_outputs(&call->options, &err) < 0 ||
        (plan.roster.node_count &&
         schedulers_place_nodes(&call->options, STRAYS_UNREACHABLE, &plan.roster, &err) < 0)) {
        status = command_fail(EXIT_USAGE, &err);
    } else if (plan.roster.node_count) {
        tell_plan(&plan, campaign);
        status = command_conduct(&call->options, &plan.roster, campaign);
    } else {
        status = show_parent(&call->options, db, campaign);
    }
    rerun_plan_free(&plan);
    return status;
}

int command_rerun(struct invocation *call)
{
    struct parent parent = {0};
    struct db *db = NULL;
    struct error err;
    int campaign, status = command_open_campaign(call, &db, &campaign);

    if (status == EXIT_PASS)
        status = parent_read(db, campaign, &parent, &err) < 0
                     ? command_fail(EXIT_INCOMPLETE, &err)
                     : rerun_parent(call, db, campaign, &parent);
    schema_free(&parent_schema, &parent);
    db_close(db);
    return status;
}
