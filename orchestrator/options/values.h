/* Checks the values of options, and puts them in their places in struct options. */
#pragma once

#include "options/given.h"

void options_init(struct options *options);
/* What it gives replaces what earlier sources gave. */
int options_apply(struct options *options, const struct given *given, struct error *err);
void options_free(struct options *options);

/* Takes one option's entries out of a list of "name=value". */
void options_forget(struct strings *entries, const char *name);

/* One call of a command. Zero it to start. */
struct invocation {
    struct options options;
    struct given config;
    struct given arguments;
    const char *operand; /* the first of `arguments`, or NULL */
    bool colour;
    char *topology_text; /* It is needed more than once, and may have come through a pipe. */
};

/* Fills `call->options` anew: from `inherited`, which may be NULL, `config` and `arguments`. */
int invocation_settle(struct invocation *call, const struct given *inherited, struct error *err);

/* Whether the call itself has the option, and does not just inherit it. */
bool invocation_gives(const struct invocation *call, const char *option);

void invocation_free(struct invocation *call);
