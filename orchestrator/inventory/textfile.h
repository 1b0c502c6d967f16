/* Text files as people and their editors save them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/error.h"

enum {
    TEXTFILE_BYTES_MAX = 64 << 20
};

/*
 * Reads a file ("-" is standard input) as UTF-8 with "\n" line ends. It may be UTF-16, start with a
 * byte order mark, and hold no-break spaces. The caller frees `*out`.
 */
int textfile_read(const char *path, char **out, struct error *err);

/* The same, with another limit in bytes than TEXTFILE_BYTES_MAX. */
int textfile_read_up_to(const char *path, size_t limit, char **out, struct error *err);

/* What messages call the file. */
const char *textfile_name(const char *path);

/*
 * Cuts the next line that says something off `*rest`, without its comment (from a # that starts a
 * word outside quotes) and outer white space. Counts every line in `*number`. NULL at the end.
 */
char *textfile_next_line(char **rest, int *number);

/* Whether one of the first `most` such lines passes `test`, which may cut up the copy it gets. */
bool textfile_has_line(const char *text, size_t most, bool (*test)(char *line));
