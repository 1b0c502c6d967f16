#include <stdlib.h>

#include "packaging/manual/parts.h"

/* So that what is copied from the page is the ASCII that a shell wants. */
static void write_roff(const char *text, FILE *out)
{
    static const char *const escapes[128] = {
        ['-'] = "\\-", ['\\'] = "\\e", ['~'] = "\\(ti", ['`'] = "\\(ga", ['\''] = "\\(aq"};

    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if (*at < COUNT_OF(escapes) && escapes[*at])
            fputs(escapes[*at], out);
        else
            fputc(*at, out);
    }
}

/* Ends an entry's term, whose name has been written in bold, and adds its text. */
static void finish_entry(const char *value, const char *text, FILE *out)
{
    if (value && *value) {
        fputs(" \\fI", out);
        write_roff(value, out);
    }
    fputs("\\fR\n\\&", out);
    write_roff(text, out);
    fputc('\n', out);
}

void man_write_commands(FILE *out)
{
    for (const struct command_spec *command = command_specs; command->name; command++) {
        fprintf(out, ".TP\n\\fB%s", command->name);
        finish_entry(command->operands, command->summary, out);
    }
}

static void write_commands_of(const struct option_spec *spec, FILE *out)
{
    const char *before = "[";

    for (const struct command_spec *command = command_specs; command->name; command++) {
        if (spec->commands & command->id) {
            fprintf(out, "%s%s", before, command->name);
            before = ", ";
        }
    }
    fputs("]\n", out);
}

static void write_option(const struct option_spec *spec, FILE *out)
{
    char *text = help_describe(spec);

    fputs(".TP\n", out);
    if (spec->letter)
        fprintf(out, "\\fB\\-%c\\fR, ", spec->letter);
    fputs("\\fB\\-\\-", out);
    write_roff(spec->name, out);
    finish_entry(spec->value_name, text, out);
    write_commands_of(spec, out);
    free(text);
}

void man_write_options(FILE *out)
{
    const char *heading = NULL;

    for (const struct option_spec *spec = option_specs; spec->name; spec++) {
        if (!text_equal(heading, help_heading(spec))) {
            heading = help_heading(spec);
            fprintf(out, ".SS %s\n", heading);
        }
        write_option(spec, out);
    }
}
