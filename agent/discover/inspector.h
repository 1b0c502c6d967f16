/* How discovery asks other programs, as root where it may. It changes nothing. */
#pragma once

#include "agent/os/root.h"
#include "protocol/facts.h"

struct inspector {
    struct root_access *access;
    const char *root; /* the folder that stands for /; "" for itself */
    int64_t last_start_ms;
};

enum {
    INSPECT_PROGRAM_MS = 10000
};

/* 0 if the path is there under the root, else the errno. */
int inspect_access(const struct inspector *inspector, const char *format, ...) PRINTF_LIKE(2, 3);

/*
 * Runs a line of shell for each of `items`, with "$program" and "$item" set, as root where sudo
 * allows. Returns what each printed, for as many as finished in time; none without the program.
 */
struct strings inspect_each(struct inspector *inspector, const char *program, const char *line,
                            const struct strings *items);

/* The rest of the first line that starts with `label`, printable, or NULL. The caller frees it. */
char *inspect_value(const char *output, const char *label);
