/* Options as they were given, not yet checked: on a command line, in config files, or stored. */
#pragma once

#include "options/table.h"

struct given_option {
    const struct option_spec *spec;
    char *value;
    char *origin; /* "--rails", or "lab.conf:3: rails" */
};

/* Options from one source, and the words that are not options. */
struct given {
    struct given_option *options;
    size_t count;
    struct strings operands;
};

/* The caller frees `out`, which starts zeroed, also after a failure. */
int given_from_arguments(enum command_id command, char *const *words, struct given *out,
                         struct error *err);
int given_from_config(enum command_id command, const char *path, struct given *out,
                      struct error *err);
/* What a later file gives replaces what earlier ones gave. */
int given_from_configs(enum command_id command, const struct strings *paths, struct given *out,
                       struct error *err);
/* From a campaign's "name=value". */
int given_from_stored(const struct strings *stored, struct given *out, struct error *err);
bool given_has(const struct given *given, const char *name);
void given_free(struct given *given);

/* "Did you mean ...?" Set `typed`, and offer each word that it may stand for. */
struct suggestion {
    const char *typed;
    const char *best; /* NULL while nothing is near enough */
    size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *word);
