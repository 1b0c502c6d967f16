/* The table of commands, and what it and the table of options say to a person. */
#pragma once

#include <stdio.h>

#include "lifecycle/output.h"
#include "options/values.h"

struct command_spec {
    const char *name;
    enum command_id id;
    int (*run)(struct invocation *call); /* returns the exit status, having said what went wrong */
    const char *operands;                /* as the usage line shows them */
    size_t most_operands;
    const char *summary;
    bool reads_file;   /* its operand names one */
    const char *verbs; /* what its first operand may be, with spaces between */
    enum without_reader without_reader;
};

/* Ends with a row that has no name. */
extern const struct command_spec command_specs[];

/* NULL, with an error that suggests a near name, if there is none. */
const struct command_spec *command_find(const char *name, struct error *err);

void help_write_overview(FILE *out);
void help_write_command(const struct command_spec *command, FILE *out);

/* The heading under which the option stands. */
const char *help_heading(const struct option_spec *spec);

/* The option's meaning, with its choices and its default. The caller frees it. */
char *help_describe(const struct option_spec *spec);
