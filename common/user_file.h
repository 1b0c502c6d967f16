/*
 * The one reader of files that a user names: inventories, config files, shapes and reports.
 *
 * A file is read once, from start to end, so it may be a pipe; "-" is standard input. A byte order
 * mark names the encoding, and all else is UTF-8. The text comes as UTF-8 with "\n" line ends, with
 * plain spaces for no-break ones, and without NUL. Bytes that are not valid UTF-8 are left for the
 * parser to refuse, so that they do no harm in a comment. Every error names the file.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "common/error.h"

/* Reads all the text of a file of at most 64 MiB. The caller frees `*out`. */
int user_file_text(const char *path, char **out, struct error *err);

/* A file whose text is taken piece by piece, in constant memory and with no limit on its length. */
struct user_file;

int user_file_open(const char *path, struct user_file **out, struct error *err);

/* Like read(2): how many bytes of text were put `into`, 0 at the end, or -1 with `err` set. */
ssize_t user_file_read(struct user_file *file, void *into, size_t size, struct error *err);

void user_file_close(struct user_file *file);

/* What messages call the file. */
const char *user_file_name(const char *path);

/*
 * Cuts the next line that says something off `*rest`, without its comment (from a # that starts a
 * word outside quotes) and outer white space. Counts every line in `*number`. NULL at the end.
 */
char *user_file_next_line(char **rest, int *number);

/* Whether one of the first `most` such lines passes `test`, which may cut up the copy it gets. */
bool user_file_has_line(const char *text, size_t most, bool (*test)(char *line));
