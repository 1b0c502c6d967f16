#include "cli/rerun.h"

#include <stdlib.h>
#include <string.h>

#include "common/hostlist.h"
#include "common/string_map.h"
#include "db/parent.h"
#include "inventory/inventory.h"
#include "inventory/select.h"
#include "lifecycle/database.h"
#include "lifecycle/gather.h"
#include "lifecycle/lifecycle.h"
#include "lifecycle/output.h"
#include "lifecycle/schedulers.h"
#include "options/inheritance.h"

/* The parent's nodes that one option names. */
struct naming {
    bool *nodes;
    struct strings unmatched;
};

static int find_named(const char *option, const struct strings *lists, const struct roster *all,
                      struct naming *out, struct error *err)
{
    out->nodes = xcalloc(all->node_count, sizeof *out->nodes);
    return inventory_mark(option, all, lists, out->nodes, &out->unmatched, err);
}

static void naming_free(struct naming *naming)
{
    free(naming->nodes);
    strings_free(&naming->unmatched);
}

/* The parent's own config file may name a node both to add it and to leave it out. */
static int refuse_new_nodes(const struct naming *added, const struct naming *removed,
                            struct error *err)
{
    struct string_map left_out = {0};
    int status = 0;

    for (size_t i = 0; i < removed->unmatched.count; i++)
        string_map_set(&left_out, removed->unmatched.items[i], 1);
    for (size_t i = 0; status == 0 && i < added->unmatched.count; i++)
        if (!string_map_get(&left_out, added->unmatched.items[i], 0))
            status =
                error_set(err, "-w: %s was not in the parent campaign; test it with railcheck run",
                          added->unmatched.items[i]);
    string_map_free(&left_out);
    return status;
}

static void note_unmatched(struct naming *removed)
{
    char *names = hostlist_fold(&removed->unmatched, INVENTORY_NOTE_WIDTH);

    if (removed->unmatched.count)
        fprintf(stderr, "note: -x names what is not among the nodes: %s\n", names);
    free(names);
}

/*
 * An inherited -x names nodes that are not among the parent's. A partner that an earlier rerun made
 * of a node with an open finding is judged again.
 */
static void set_wishes(const struct invocation *call, const struct naming *added,
                       const struct naming *removed, const struct naming *partners,
                       struct parent *parent)
{
    bool narrows = call->options.nodes.added.count, removes = invocation_gives(call, "exclude");
    bool adds_partners = invocation_gives(call, "partners");

    for (size_t i = 0; i < parent->node_count; i++) {
        struct parent_node *node = &parent->nodes[i];

        if (removed->nodes[i] && removes)
            node->wish = WISH_LEFT_OUT;
        else if (narrows)
            node->wish = added->nodes[i] ? WISH_TESTED : WISH_ASIDE;
        node->partner = !added->nodes[i] && (partners->nodes[i] ? node->partner || adds_partners
                                                                : node->partner && !node->accused);
    }
}

static int add_partners(const struct options *options, struct roster *roster, struct error *err)
{
    size_t first = roster->node_count;
    int status = inventory_add("--partners", roster, &options->nodes.partners,
                               gather_naming_rule(options), err);

    for (size_t i = first; i < roster->node_count; i++)
        roster->nodes[i].partner = true;
    return status;
}

static int apply_names(const struct invocation *call, struct parent *parent, struct error *err)
{
    const struct node_choice *choice = &call->options.nodes;
    struct naming added = {0}, removed = {0}, partners = {0};
    struct roster all = {0};
    int status = 0;

    rerun_list_nodes(parent, &all);
    if (find_named("-w", &choice->added, &all, &added, err) < 0 ||
        find_named("-x", &choice->removed, &all, &removed, err) < 0 ||
        find_named("--partners", &choice->partners, &all, &partners, err) < 0 ||
        refuse_new_nodes(&added, &removed, err) < 0)
        status = -1;
    else
        set_wishes(call, &added, &removed, &partners, parent);
    if (status == 0 && invocation_gives(call, "exclude"))
        note_unmatched(&removed);
    naming_free(&added);
    naming_free(&removed);
    naming_free(&partners);
    roster_free(&all);
    return status;
}

static bool has_judged_node(const struct roster *roster)
{
    for (size_t i = 0; i < roster->node_count; i++)
        if (!roster->nodes[i].spare && !roster->nodes[i].partner)
            return true;
    return false;
}

/* As rerun_choose, under -w, -x, --partners and --topology. The caller frees `out` either way. */
static int rerun_gather_nodes(const struct invocation *call, struct parent *parent,
                              struct roster *out, struct error *err)
{
    const struct node_choice *choice = &call->options.nodes;
    bool any_open;

    rerun_choose(parent, &call->options.settings, out);
    any_open = out->node_count || choice->added.count;
    roster_free(out);
    if (apply_names(call, parent, err) < 0)
        return -1;
    rerun_choose(parent, &call->options.settings, out);
    if (!any_open && !out->node_count)
        return 0;
    if (!has_judged_node(out))
        return error_set(err, "-x and --partners leave no node to test again; name one with -w");
    if (invocation_gives(call, "partners") && add_partners(&call->options, out, err) < 0)
        return -1;
    return gather_topology(choice, out, NULL, err);
}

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

static void tell_plan(const struct rerun_plan *plan, int campaign)
{
    for (size_t i = 0; i < plan->restored.count; i++)
        output_say("using --%s%s, which an open finding needs", plan->restored.items[i],
                   strchr(plan->restored.items[i], '=')[1] ? "" : "''");
    if (plan->forgets_medians)
        fprintf(stderr, "with these options the figures cannot be held against campaign %d's\n",
                campaign);
}

static int show_parent(const struct options *options, struct db *db, int campaign)
{
    struct error err;

    fprintf(stderr, "nothing to run again: every node of campaign %d is good\n", campaign);
    if (options->dry_run || output_write_reports(db, campaign, options, &err) == 0)
        return EXIT_PASS;
    return command_fail(EXIT_INCOMPLETE, &err);
}

static int rerun_parent(struct invocation *call, struct db *db, int campaign, struct parent *parent)
{
    struct rerun_plan plan;
    struct error err;
    int status;

    if (rerun_plan_make(call, parent, &plan, &err) < 0 || output_check(&call->options, &err) < 0 ||
        (plan.roster.node_count &&
         schedulers_place_nodes(&call->options, STRAYS_UNREACHABLE, &plan.roster, &err) < 0)) {
        status = command_fail(EXIT_USAGE, &err);
    } else if (plan.roster.node_count) {
        tell_plan(&plan, campaign);
        status = lifecycle_run(call, &plan.roster, campaign);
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
    int campaign, status = database_open_campaign(call, &db, &campaign);

    if (status == EXIT_PASS)
        status = parent_read(db, campaign, &parent, &err) < 0
                     ? command_fail(EXIT_INCOMPLETE, &err)
                     : rerun_parent(call, db, campaign, &parent);
    schema_free(&parent_schema, &parent);
    db_close(db);
    return status;
}
