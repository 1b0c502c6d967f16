#include "lifecycle/gather.h"

#include <stdlib.h>

#include "common/hostlist.h"
#include "inventory/inventory.h"
#include "inventory/select.h"
#include "lifecycle/output.h"
#include "lifecycle/schedulers.h"

enum {
    NOTES_SHOWN = 10
};

/* With a provider there are two, and each sees only some of the nodes' names. */
enum pass {
    PASS_ONLY,
    PASS_UNRESOLVED,
    PASS_RESOLVED,
};

static void show_notes(struct strings *notes)
{
    for (size_t i = 0; i < notes->count && i < NOTES_SHOWN; i++)
        output_say("note: %s", notes->items[i]);
    if (notes->count > NOTES_SHOWN)
        fprintf(stderr, "note: and %zu more like these\n", notes->count - NOTES_SHOWN);
    strings_free(notes);
}

/* Empties `names`. */
static void note_names(struct strings *notes, const char *what, struct strings *names)
{
    char *folded = hostlist_fold(names, INVENTORY_NOTE_WIDTH);

    if (names->count)
        strings_addf(notes, "%s: %s", what, folded);
    free(folded);
    strings_free(names);
}

enum naming_rule gather_naming_rule(const struct options *options)
{
    return options->provision.provider ? NAMING_IDS : NAMING_HOSTS;
}

/* A name that no node can have would leave out nothing. */
static int check_removals(const struct strings *lists, enum naming_rule rule, struct error *err)
{
    for (size_t i = 0; i < lists->count; i++) {
        struct roster named;

        if (inventory_from_hostlist("-x", lists->items[i], rule, &named, err) < 0)
            return -1;
        roster_free(&named);
    }
    return 0;
}

static int set_partners(const struct node_choice *choice, struct roster *roster, struct error *err)
{
    if (!choice->partners.count)
        return 0;
    if (inventory_set_partners(roster, &choice->partners, true, err) < 0)
        return -1;
    return inventory_set_partners(roster, &choice->added, false, err);
}

int gather_topology(const struct node_choice *choice, struct roster *roster,
                    struct strings *ungrouped, struct error *err)
{
    if (!choice->topology)
        return 0;
    if (inventory_apply_topology(choice->topology, choice->topology_text, roster, err) < 0)
        return -1;
    for (size_t i = 0; ungrouped && i < roster->node_count; i++)
        if (!roster->nodes[i].group)
            strings_add(ungrouped, roster->nodes[i].id);
    return 0;
}

/* A name of -x is only known to fit no node once the provider has named them all. */
static int apply_removals(const struct strings *lists, struct roster *roster, enum pass pass,
                          struct strings *notes, struct error *err)
{
    struct strings unmatched = {0};
    int status = inventory_exclude(roster, pass == PASS_RESOLVED ? &roster->unmatched : lists,
                                   pass == PASS_UNRESOLVED ? &roster->unmatched : &unmatched, err);

    note_names(notes, "-x names what is not among the nodes", &unmatched);
    return status == 0 && pass == PASS_RESOLVED ? inventory_exclude(roster, lists, NULL, err)
                                                : status;
}

static int apply_choice(const struct options *options, struct roster *roster, enum pass pass,
                        struct strings *notes, struct error *err)
{
    const struct node_choice *choice = &options->nodes;
    struct strings names = {0};

    if (set_partners(choice, roster, err) < 0 ||
        apply_removals(&choice->removed, roster, pass, notes, err) < 0)
        return -1;
    inventory_drop_duplicates(roster, options->login.port, notes);
    if (gather_topology(choice, roster, pass == PASS_UNRESOLVED ? NULL : &names, err) < 0)
        return -1;
    note_names(notes, "not in the topology, and so in no switch group", &names);
    return pass == PASS_UNRESOLVED ? 0
                                   : schedulers_place_nodes(options, STRAYS_REFUSED, roster, err);
}

bool gather_needs_resolving(const struct roster_node *node, bool provider_named)
{
    return (provider_named || text_starts_with(node->id, OCID_PREFIX)) &&
           text_equal(node->host, node->id);
}

static bool awaits_provider(const struct options *options, const struct roster *roster)
{
    for (size_t i = 0; i < roster->node_count; i++)
        if (gather_needs_resolving(&roster->nodes[i], options->provision.provider != NULL))
            return true;
    return options->provision.launch > 0;
}

static int check_some_judged(const struct roster *roster, struct error *err)
{
    for (size_t i = 0; i < roster->node_count; i++)
        if (!roster->nodes[i].partner)
            return 0;
    if (roster->node_count)
        return error_set(err, "every node is a partner; name those to be judged with -w");
    return error_set(err, "no node is left to test; see the inventory, -w and -x");
}

int gather_again(const struct options *options, struct roster *roster, struct error *err)
{
    struct strings notes = {0};
    int status = apply_choice(options, roster, PASS_RESOLVED, &notes, err);

    show_notes(&notes);
    return status < 0 ? -1 : check_some_judged(roster, err);
}

int gather_nodes(const char *command, const struct invocation *call, struct roster *out,
                 const char **form, struct error *err)
{
    const struct options *options = &call->options;
    bool launches = options->provision.launch > 0;
    bool named = call->operand || options->nodes.added.count;
    enum naming_rule rule = gather_naming_rule(options);
    struct inventory_remarks remarks = {0};
    int status = 0;

    *out = (struct roster){0};
    if (!named && !launches && !schedulers_have_nodes(options))
        return error_set(err,
                         "%s needs an inventory: a file of nodes, - for standard input, or -w "
                         "HOSTLIST",
                         command);
    if (output_check_spares(options, "the inventory", call->operand, err) < 0 ||
        (call->operand && inventory_read(call->operand, rule, out, &remarks, err) < 0) ||
        (!named && !launches && schedulers_list_nodes(options, out, err) < 0) ||
        inventory_add("-w", out, &options->nodes.added, rule, err) < 0 ||
        inventory_add("--partners", out, &options->nodes.partners, rule, err) < 0 ||
        check_removals(&options->nodes.removed, rule, err) < 0 ||
        apply_choice(options, out, awaits_provider(options, out) ? PASS_UNRESOLVED : PASS_ONLY,
                     &remarks.notes, err) < 0 ||
        (!launches && check_some_judged(out, err) < 0)) {
        roster_free(out);
        status = -1;
    }
    show_notes(&remarks.notes);
    *form = remarks.form;
    return status;
}
