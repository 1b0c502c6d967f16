/* Asks a local program a question, before there is a loop to keep turning. */
#pragma once

#include "common/text.h"

/*
 * Runs `command` as child_start does, and appends its standard output, of 256 MiB at most. If it
 * fails or is late, the error is its own words. The caller frees `out` either way.
 */
int capture_output(const struct strings *command, int timeout_ms, struct buffer *out,
                   struct error *err);

/* Keeps what a program says of its failure: one line, of bounded length, from its last bytes. */
void capture_words(struct buffer *words, const char *bytes, size_t length);
