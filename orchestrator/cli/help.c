#include <stdlib.h>

#include "cli/options.h"

enum {
    HELP_COLUMN = 30
};

static void write_option(const struct option_spec *spec, FILE *out)
{
    char *usage = xasprintf("--%s %s", spec->name, spec->value_name ? spec->value_name : "");

    if (spec->letter)
        fprintf(out, "  -%c, ", spec->letter);
    else
        fputs("      ", out);
    fprintf(out, "%-*s %s", HELP_COLUMN - 5, usage, spec->help);
    if (spec->preset)
        fprintf(out, " (default: %s)", spec->preset);
    for (size_t i = 0; spec->names && spec->names[i]; i++) {
        if (i == 0)
            fprintf(out, "\n%*s  of: %s", HELP_COLUMN, "", spec->names[i]);
        else
            fprintf(out, ", %s", spec->names[i]);
    }
    fputc('\n', out);
    free(usage);
}

void options_write_help(enum command_id command, FILE *out)
{
    for (const struct option_spec *spec = option_specs; spec->name; spec++) {
        if (!(spec->commands & command))
            continue;
        if (spec->heading)
            fprintf(out, "\n%s:\n", spec->heading);
        write_option(spec, out);
    }
}
