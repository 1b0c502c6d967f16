/* Every command is declared once, in a table that also gives the help, manual and completions. */
#pragma once

#include "cli/command.h"

struct command_spec {
    const char *name;
    enum command_id id;
    int (*run)(struct invocation *call);
    const char *operands; /* as the usage line shows them */
    size_t most_operands;
    const char *summary;
    bool reads_file;   /* its operand names one */
    const char *verbs; /* what its first operand may be, with spaces between */
};

/* Ends with a row that has no name. */
extern const struct command_spec command_specs[];

/* NULL, with an error that suggests a near name, if there is none. */
const struct command_spec *command_find(const char *name, struct error *err);
