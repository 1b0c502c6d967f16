/*
 * Reads JSON text one token at a time, for a caller that knows what must come.
 * Only punctuation, numbers and plain ASCII strings are read here. All else is left to jansson.
 */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "common/text.h"

/* The text that is left. It need not end with a NUL. */
struct json_cursor {
    const char *at;
    const char *end;
};

/*
 * Each of these skips white space, and returns whether what it names comes next. If so it has
 * moved past it, and if not it has moved no further.
 */

/* `token` is punctuation, or one of null, true and false. */
static inline bool json_cursor_take(struct json_cursor *cursor, const char *token)
{
    const char *at = cursor->at;

    while (at < cursor->end && (*at == ' ' || *at == '\t' || *at == '\n' || *at == '\r'))
        at++;
    for (cursor->at = at; *token; token++, at++)
        if (at == cursor->end || *at != *token)
            return false;
    cursor->at = at;
    return true;
}

/* A whole number from 0 to `most`. */
bool json_cursor_integer(struct json_cursor *cursor, int64_t most, int64_t *out);

/* Any number. One that is too large gives an infinity. */
bool json_cursor_real(struct json_cursor *cursor, double *out);

/* A string, which is valid UTF-8 without NUL. The caller frees `out`. */
bool json_cursor_text(struct json_cursor *cursor, char **out);

/* The string `word`, which is plain ASCII, written without escapes. */
bool json_cursor_word(struct json_cursor *cursor, const char *word);

/* Any value. The caller owns `out`. */
bool json_cursor_value(struct json_cursor *cursor, json_t **out);

/* Whether only white space is left. */
bool json_cursor_at_end(struct json_cursor *cursor);

/* How many of the first bytes stand for themselves in a JSON string. */
size_t json_plain_length(const char *bytes, size_t length);
