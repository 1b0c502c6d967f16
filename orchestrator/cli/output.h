#pragma once

#include "cli/options.h"

/* Refuses an --output that would replace the input at `path`, which may be NULL. */
int output_check_spares(const struct options *options, const char *what, const char *path,
                        struct error *err);
