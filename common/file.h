#pragma once

#include "common/text.h"

/* Appends all that `fd` gives until its end. More than `limit` bytes is an error. */
int file_read_fd(int fd, size_t limit, struct buffer *out, struct error *err);

/* The same for a path, which the error then names. The caller frees `out` either way. */
int file_read(const char *path, size_t limit, struct buffer *out, struct error *err);

/* A pipe or a device, or what a shell has open as /dev/stdout or /dev/fd/N, even if a plain file.
 */
bool file_is_stream(const char *path);

/* The path of a file that was installed with this program, such as "share/railcheck/shapes". */
int file_installed_path(const char *relative, char **out, struct error *err);
