/*
 * Changes, made so that they can be taken back whatever is killed when: they are first written to
 * a file named after the campaign's tag. It is under /run, and so lasts as long as they do.
 */
#pragma once

#include "agent/setup/change.h"

/* Makes all of the changes or none. It takes root, as does the next. */
int journal_apply(const char *tag, const struct changes *changes, struct error *err);

/* Takes back what is left of a campaign's changes. */
int journal_revert(const char *tag, struct error *err);

bool journal_exists(const char *tag);
