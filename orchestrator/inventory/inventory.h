/* Files of nodes -> a roster. */
#pragma once

#include "model/roster.h"
#include "protocol/error.h"

/*
 * Reads one node a line, `[user@]host[:port] [group=NAME]`. A node that is listed again in the same
 * way counts once. `source` names the text in errors. On failure `out` holds nothing.
 */
int inventory_parse(const char *source, char *text, struct roster *out, struct error *err);

/* The same for a file, or for standard input when `path` is "-". */
int inventory_read(const char *path, struct roster *out, struct error *err);
