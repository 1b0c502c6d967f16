#pragma once

#include "common/text.h"

/* Appends all that `fd` gives until its end. More than `limit` bytes is an error. */
int file_read_fd(int fd, size_t limit, struct buffer *out, struct error *err);

/* The same for a path, which the error then names. The caller frees `out` either way. */
int file_read(const char *path, size_t limit, struct buffer *out, struct error *err);
