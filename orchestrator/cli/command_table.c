#include "cli/command_table.h"

#include "cli/suggest.h"

const struct command_spec command_specs[] = {
    {"run", COMMAND_RUN, command_run, "[INVENTORY]", 1,
     "test the nodes of a file (- is standard input)", .reads_file = true},
    {"rerun", COMMAND_RERUN, command_rerun, "[CAMPAIGN]", 1,
     "test again what has an open finding or did not finish"},
    {"report", COMMAND_REPORT, command_report, "[CAMPAIGN]", 1,
     "show a campaign (default: the latest)"},
    {"status", COMMAND_STATUS, command_status, "", 0,
     "show what is known of each node now, from all campaigns"},
    {"close", COMMAND_CLOSE, command_close, "NODE[:HCA]", SIZE_MAX,
     "close open findings by hand, with a reason"},
    {"history", COMMAND_HISTORY, command_history, "", 0,
     "list campaigns, or with a filter, measurements over time"},
    {"diff", COMMAND_DIFF, command_diff, "BEFORE AFTER", 2,
     "show what changed between two campaigns or JSON reports", .reads_file = true},
    {"exclude", COMMAND_EXCLUDE, command_exclude, "VERB [NODE[:HCA]]", SIZE_MAX,
     "add, clear or list standing exclusions", .verbs = "add clear list"},
    {"inventory", COMMAND_INVENTORY, command_inventory, "[INVENTORY]", 1,
     "show how an inventory is read; contacts no node", .reads_file = true},
    {"cleanup", COMMAND_CLEANUP, command_cleanup, "[CAMPAIGN]", 1,
     "undo what a kept or killed campaign left (default: all of them)"},
    {"prune", COMMAND_PRUNE, command_prune, "", 0, "delete old campaigns"},
    {NULL},
};

const struct command_spec *command_find(const char *name, struct error *err)
{
    struct suggestion near = {.typed = name};

    for (const struct command_spec *command = command_specs; command->name; command++) {
        if (text_equal(command->name, name))
            return command;
        suggestion_offer(&near, command->name);
    }
    if (near.best)
        error_set(err, "unknown command '%.80s'; did you mean %s?", name, near.best);
    else
        error_set(err, "unknown command '%.80s'; railcheck --help lists the commands", name);
    return NULL;
}
