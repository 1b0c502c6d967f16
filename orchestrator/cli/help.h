/* What the tables of commands and options say to a person. */
#pragma once

#include "cli/command_table.h"

void help_write_overview(FILE *out);
void help_write_command(const struct command_spec *command, FILE *out);

/* The heading under which the option stands. */
const char *help_heading(const struct option_spec *spec);

/* The option's meaning, with its choices and its default. The caller frees it. */
char *help_describe(const struct option_spec *spec);
