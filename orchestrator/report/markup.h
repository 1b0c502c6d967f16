/* HTML and XML. All text passes through here, so none from a node can become markup. */
#pragma once

#include <stdio.h>

#include "common/error.h"

/*
 * Writes `format` as it is, and each argument as text that is safe between tags and in a quoted
 * attribute. It knows %s (NULL gives nothing), %d, %zu, %g (as figure() has it) and %%.
 */
void markup(FILE *out, const char *format, ...) PRINTF_LIKE(2, 3);

/* Writes `text` safely between two pieces of markup, and frees it. NULL gives nothing at all. */
void markup_take(FILE *out, const char *before, char *text, const char *after);
