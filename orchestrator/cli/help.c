#include "cli/help.h"

#include <stdlib.h>
#include <string.h>

#include "report/page.h"

enum {
    TEXT_COLUMN = 34
};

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
        buffer_printf(&text, "; %s of", spec->type == OPTION_SET ? "any" : "one");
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
