#include "cli/rerun_nodes.h"

#include <stdlib.h>

#include "cli/gather.h"
#include "common/hostlist.h"
#include "inventory/inventory.h"
#include "inventory/select.h"

/* The parent's nodes that one option names. */
struct naming {
    bool *nodes;
    struct strings unmatched;
};

static int find_named(const char *option, const struct strings *lists, const struct roster *all,
                      struct naming *out, struct error *err)
{
    char *list = strings_join(lists, ",");
    int status;

    out->nodes = xcalloc(all->node_count, sizeof *out->nodes);
    status = inventory_mark(option, all, list, out->nodes, &out->unmatched, err);
    free(list);
    return status;
}

static void naming_free(struct naming *naming)
{
    free(naming->nodes);
    strings_free(&naming->unmatched);
}

/* The parent's own config file may name a node both to add it and to leave it out. */
static int refuse_strangers(const struct naming *added, const struct naming *removed,
                            struct error *err)
{
    for (size_t i = 0; i < added->unmatched.count; i++)
        if (!strings_contain(&removed->unmatched, added->unmatched.items[i]))
            return error_set(err,
                             "-w: %s was not in the parent campaign; test it with railcheck run",
                             added->unmatched.items[i]);
    return 0;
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
    bool narrows = call->options.nodes.added.count, removes = command_gives(call, "exclude");
    bool adds_partners = command_gives(call, "partners");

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

static int add_partners(const struct strings *names, enum naming_rule rule, struct roster *roster,
                        struct error *err)
{
    char *list = strings_join(names, ",");
    struct roster more;
    int status = inventory_from_hostlist("--partners", list, rule, &more, err);

    free(list);
    for (size_t i = 0; i < more.node_count; i++)
        more.nodes[i].partner = true;
    return status < 0 ? -1 : inventory_join(roster, &more, err);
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
        refuse_strangers(&added, &removed, err) < 0)
        status = -1;
    else
        set_wishes(call, &added, &removed, &partners, parent);
    if (status == 0 && command_gives(call, "exclude"))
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

int rerun_gather_nodes(const struct invocation *call, struct parent *parent, struct roster *out,
                       struct error *err)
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
    if (command_gives(call, "partners") &&
        add_partners(&choice->partners, gather_naming_rule(&call->options), out, err) < 0)
        return -1;
    return choice->topology ? gather_topology(choice->topology, out, NULL, err) : 0;
}
