/* What --keep leaves of the agent: a folder, named after the tag, with a copy of it and its log. */
#pragma once

#include "common/text.h"

/* Makes the folder, and gives the log, open for appending, in `log_fd`. */
int kept_create(const char *tag, int *log_fd, struct error *err);

/* Adds the folder's path to `removed`, if there was one. */
int kept_remove(const char *tag, struct strings *removed, struct error *err);
