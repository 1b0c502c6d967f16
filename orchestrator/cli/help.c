#include "cli/help.h"

#include <stdlib.h>
#include <string.h>

#include "cli/cleanup.h"
#include "cli/close.h"
#include "cli/diff.h"
#include "cli/exclude.h"
#include "cli/history.h"
#include "cli/inventory.h"
#include "cli/prune.h"
#include "cli/report.h"
#include "cli/rerun.h"
#include "cli/run.h"
#include "cli/status.h"
#include "report/page.h"

enum {
    TEXT_COLUMN = 34
};

const struct command_spec command_specs[] = {
    {"run", COMMAND_RUN, command_run, "[INVENTORY]", 1,
     "test the nodes of a file (- is standard input)", .reads_file = true,
     .without_reader = WITHOUT_READER_FAIL},
    {"rerun", COMMAND_RERUN, command_rerun, "[CAMPAIGN]", 1,
     "test again what has an open finding or did not finish",
     .without_reader = WITHOUT_READER_FAIL},
    {"report", COMMAND_REPORT, command_report, "[CAMPAIGN]", 1,
     "show a campaign (default: the latest)"},
    {"status", COMMAND_STATUS, command_status, "", 0,
     "show what is known of each node now, from all campaigns"},
    {"close", COMMAND_CLOSE, command_close, "NODE[:HCA]", SIZE_MAX,
     "close open findings by hand, with a reason", .without_reader = WITHOUT_READER_GO_ON},
    {"history", COMMAND_HISTORY, command_history, "", 0,
     "list campaigns, or with a filter, measurements over time"},
    {"diff", COMMAND_DIFF, command_diff, "BEFORE AFTER", 2,
     "show what changed between two campaigns or JSON reports", .reads_file = true},
    {"exclude", COMMAND_EXCLUDE, command_exclude, "VERB [NODE[:HCA]]", SIZE_MAX,
     "add, clear or list standing exclusions", .verbs = "add clear list",
     .without_reader = WITHOUT_READER_GO_ON},
    {"inventory", COMMAND_INVENTORY, command_inventory, "[INVENTORY]", 1,
     "show how an inventory is read; contacts no node", .reads_file = true},
    {"cleanup", COMMAND_CLEANUP, command_cleanup, "[CAMPAIGN]", 1,
     "undo what a kept or killed campaign left (default: all of them)",
     .without_reader = WITHOUT_READER_GO_ON},
    {"prune", COMMAND_PRUNE, command_prune, "", 0, "delete old campaigns",
     .without_reader = WITHOUT_READER_GO_ON},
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

const char *help_heading(const struct option_spec *spec)
{
    while (!spec->heading && spec > option_specs)
        spec--;
    return spec->heading;
}

char *help_describe(const struct option_spec *spec)
{
    const char *stated = strstr(spec->help, " (default: ");
    struct buffer text = {0};

    buffer_add(&text, spec->help, stated ? (size_t)(stated - spec->help) : strlen(spec->help));
    if (spec->names)
        buffer_printf(&text, "; %s of", option_is_list(spec) ? "any" : "one");
    for (size_t i = 0; spec->names && spec->names[i]; i++)
        buffer_printf(&text, "%s %s", i ? "," : "", spec->names[i]);
    if (stated)
        buffer_printf(&text, "%s", stated);
    else if (spec->preset)
        buffer_printf(&text, " (default: %s)", spec->preset);
    return buffer_take(&text);
}

/* Takes over `term`. */
static void write_entry(char *term, const char *text, FILE *out)
{
    struct page page = {0};
    bool fits = strlen(term) < TEXT_COLUMN;

    if (!fits)
        strings_add(&page.lines, term);
    page_add(&page, (struct margin){fits ? term : "", TEXT_COLUMN}, "%s", text);
    page_flush(&page, out);
    free(term);
}

static void write_option(const struct option_spec *spec, FILE *out)
{
    const char letter[] = {'-', spec->letter, ',', '\0'};
    char *text = help_describe(spec);

    write_entry(xasprintf("  %3s --%s %s", spec->letter ? letter : "", spec->name,
                          spec->value_name ? spec->value_name : ""),
                text, out);
    free(text);
}

void help_write_overview(FILE *out)
{
    fputs(
        "usage: railcheck COMMAND [OPTIONS]\n\n"
        "Tests the RDMA rails of a cluster over SSH, and says which HCA of which node is bad.\n\n",
        out);
    for (const struct command_spec *command = command_specs; command->name; command++)
        write_entry(xasprintf("  %-10s%s", command->name, command->operands), command->summary,
                    out);
    fputs("\nrailcheck COMMAND --help lists a command's options, and man railcheck has them all.\n"
          "railcheck --version prints the version.\n",
          out);
}

void help_write_command(const struct command_spec *command, FILE *out)
{
    const char *heading = NULL;

    fprintf(out, "usage: railcheck %s %s%s[OPTIONS]\n\n  %s\n", command->name, command->operands,
            *command->operands ? " " : "", command->summary);
    for (const struct option_spec *spec = option_specs; spec->name; spec++) {
        if (!(spec->commands & command->id))
            continue;
        if (!text_equal(heading, help_heading(spec))) {
            heading = help_heading(spec);
            fprintf(out, "\n%s:\n", heading);
        }
        write_option(spec, out);
    }
    if (command->id & (COMMAND_RUN | COMMAND_RERUN))
        fputs("\nExit status: 0 pass, 1 a fault was found, 2 bad usage, 3 incomplete.\n", out);
}
