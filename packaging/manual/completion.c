#include <string.h>

#include "packaging/manual/parts.h"

enum value_kind {
    VALUE_FREE,
    VALUE_CHOICE,
    VALUE_LIST, /* choices, with commas between */
    VALUE_FILE,
    VALUE_HOST,
    VALUE_KIND_COUNT,
};

static enum value_kind value_kind_of(const struct option_spec *spec)
{
    if (spec->names)
        return option_is_list(spec) ? VALUE_LIST : VALUE_CHOICE;
    if (spec->type == OPTION_PATH || spec->type == OPTION_PATHS ||
        strstr(spec->value_name, "FILE") || strstr(spec->value_name, "PATH"))
        return VALUE_FILE;
    return text_starts_with(spec->value_name, "HOST") ? VALUE_HOST : VALUE_FREE;
}

static void write_choices(const struct option_spec *spec, FILE *out)
{
    for (size_t i = 0; spec->names && spec->names[i]; i++)
        fprintf(out, " %s", spec->names[i]);
}

void bash_write_commands(FILE *out)
{
    for (const struct command_spec *command = command_specs; command->name; command++)
        fprintf(out, "        %s\n", command->name);
}

void bash_write_options(FILE *out)
{
    for (const struct command_spec *command = command_specs; command->name; command++) {
        fprintf(out, "    %s) echo choice", command->name);
        for (const struct option_spec *spec = option_specs; spec->name; spec++)
            if (spec->commands & command->id)
                fprintf(out, " --%s", spec->name);
        fputs(" ;;\n", out);
    }
}

static void bash_write_value(const char *command, const struct option_spec *spec, FILE *out)
{
    static const char *const kinds[VALUE_KIND_COUNT] = {[VALUE_FREE] = "free",
                                                        [VALUE_CHOICE] = "choice",
                                                        [VALUE_LIST] = "list",
                                                        [VALUE_FILE] = "file",
                                                        [VALUE_HOST] = "host"};

    fprintf(out, "    %s:--%s", command, spec->name);
    if (spec->letter)
        fprintf(out, " | %s:-%c", command, spec->letter);
    fprintf(out, ") echo %s", kinds[value_kind_of(spec)]);
    write_choices(spec, out);
    fputs(" ;;\n", out);
}

void bash_write_values(FILE *out)
{
    for (const struct command_spec *command = command_specs; command->name; command++) {
        if (command->reads_file)
            fprintf(out, "    %s:operand) echo file ;;\n", command->name);
        if (command->verbs)
            fprintf(out, "    %s:operand) echo choice %s ;;\n", command->name, command->verbs);
        for (const struct option_spec *spec = option_specs; spec->name; spec++)
            if (spec->commands & command->id && spec->type != OPTION_FLAG)
                bash_write_value(command->name, spec, out);
    }
}

/* For use inside single quotes, where zsh's helpers give brackets and colons a meaning. */
static void zsh_write_text(const char *text, FILE *out)
{
    for (; *text; text++) {
        if (*text == '\'')
            fputs("'\\''", out);
        else
            fprintf(out, "%s%c", strchr("[]:\\", *text) ? "\\" : "", *text);
    }
}

void zsh_write_commands(FILE *out)
{
    for (const struct command_spec *command = command_specs; command->name; command++) {
        fprintf(out, "    '%s:", command->name);
        zsh_write_text(command->summary, out);
        fputs("'\n", out);
    }
}

static void zsh_write_value(const struct option_spec *spec, FILE *out)
{
    static const char *const actions[VALUE_KIND_COUNT] = {[VALUE_FREE] = " ",
                                                          [VALUE_CHOICE] = "compadd -",
                                                          [VALUE_LIST] = "_sequence compadd -",
                                                          [VALUE_FILE] = "_files",
                                                          [VALUE_HOST] = "_hosts"};

    fputc(':', out);
    zsh_write_text(spec->value_name, out);
    fprintf(out, ":%s", actions[value_kind_of(spec)]);
    write_choices(spec, out);
}

/* Every option may be repeated: it then adds to a list, or replaces the earlier value. */
static void zsh_write_option(const struct option_spec *spec, FILE *out)
{
    bool valued = spec->type != OPTION_FLAG;

    fputs("        '*'", out);
    if (spec->letter)
        fprintf(out, "{-%c%s,", spec->letter, valued ? "+" : "");
    fprintf(out, "--%s%s%s'[", spec->name, valued ? "=" : "", spec->letter ? "}" : "");
    zsh_write_text(spec->help, out);
    fputc(']', out);
    if (valued)
        zsh_write_value(spec, out);
    fputs("'\n", out);
}

void zsh_write_arguments(FILE *out)
{
    for (const struct command_spec *command = command_specs; command->name; command++) {
        fprintf(out, "    %s) arguments=(\n", command->name);
        if (command->reads_file)
            fputs("        '1:file:_files'\n", out);
        if (command->verbs)
            fprintf(out, "        '1:verb:(%s)'\n", command->verbs);
        if (command->most_operands && !command->reads_file)
            fputs("        '*: :_guard \"^-*\" operand'\n", out);
        for (const struct option_spec *spec = option_specs; spec->name; spec++)
            if (spec->commands & command->id)
                zsh_write_option(spec, out);
        fputs("    ) ;;\n", out);
    }
}
