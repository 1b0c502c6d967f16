/* Lines of words and KEY=VALUE settings, as hostfiles, Ansible and Slurm write them. */
#pragma once

#include "common/error.h"

struct word {
    char *text;
    char *value; /* what follows "=", or NULL */
};

/*
 * Cuts the next word off `*rest`. Quotes and brackets hold separators in, and quotes are dropped.
 * Spaces may stand around "=". Returns 1, 0 at the end, or -1 for a quote that is not closed.
 */
int words_next(char **rest, const char *separators, struct word *out, struct error *err);
