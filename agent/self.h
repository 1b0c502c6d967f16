/* The agent's own file. */
#pragma once

#include "common/error.h"
#include "common/text.h"

/* Deletes the running program's file, and its folder if that is then empty. */
int self_remove(struct error *err);

/* The greeting for this program, without a newline, also after self_remove. The caller frees it. */
int self_greeting(char **out, struct error *err);

/*
 * For --keep: makes a folder, named after the tag, with a copy of the program and a log. Gives the
 * log, open for writing, in `log_fd`.
 */
int self_keep(const char *tag, int *log_fd, struct error *err);

/* Adds the folder's path to `removed`, if there was one. */
int self_remove_kept(const char *tag, struct strings *removed, struct error *err);
