/* The agent's own file and limits. */
#pragma once

#include "common/error.h"

/* Deletes the running program's file, and its folder if that is then empty. */
int self_remove(struct error *err);

/* The greeting for this program, without a newline, also after self_remove. The caller frees it. */
int self_greeting(char **out, struct error *err);

/* Lets the process lock as much memory as its hard limit allows. */
void self_raise_limits(void);
