/*
 * The options that are part of a finding's demand, such as the length of its soak. Terms are lists
 * of "name=value", as a campaign's options are stored.
 */
#pragma once

#include "model/open_finding.h"

/* Whether the option can be part of a demand. */
bool terms_include(const char *name);

/* The value of one entry, or NULL if it is another option's. */
const char *terms_value_in(const char *entry, const char *name);

/* All values of the option with commas between, or "". The caller frees it. */
char *terms_list(const struct strings *terms, const char *name);

/* The last value of the option, or NULL. */
const char *terms_value(const struct strings *terms, const char *name);

/* Whether a campaign with these terms runs the check. */
bool terms_want(const struct strings *terms, enum check check);

/* In words, what `now` asks less of than the finding's own campaign did; NULL for nothing. */
const char *terms_lowered(const struct open_finding *finding, const struct strings *now);

/*
 * Adds to `out` the options that must take the place of those in `now` for the finding to be
 * tested. It leaves the checks to terms_checks_needed.
 */
void terms_restore(const struct open_finding *finding, const struct strings *now,
                   struct strings *out);

/* A bit for each check that must run, and in `*named` for each that --checks must also name. */
unsigned terms_checks_needed(const struct open_finding *finding, unsigned *named);
