/* A file that is replaced whole or not at all, so that no reader sees half of it. */
#pragma once

#include <stdio.h>

#include "common/error.h"

struct output_file {
    FILE *stream;
    char *target;    /* with links followed */
    char *temporary; /* NULL for a device or a pipe, which is written in place */
};

/* Whether output_file_open would work. Leaves nothing behind. The caller frees `*target`. */
int output_file_check(const char *path, char **target, struct error *err);

int output_file_open(const char *path, struct output_file *out, struct error *err);

/* Puts the file in place when `status` is 0, and drops it otherwise. Returns the status of both. */
int output_file_close(struct output_file *file, int status, struct error *err);
