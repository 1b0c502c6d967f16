/* The parts of the manual and the completions that come from the tables of commands and options. */
#pragma once

#include "cli/help.h"

/* man.c */
void man_write_commands(FILE *out);
void man_write_options(FILE *out);

/* completion.c */
void bash_write_commands(FILE *out);
void bash_write_options(FILE *out);
void bash_write_values(FILE *out);
void zsh_write_commands(FILE *out);
void zsh_write_arguments(FILE *out);
