#include "common/json_cursor.h"

#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"

enum {
    NUMBER_BYTES_MAX = 63
};

bool json_cursor_at_end(struct json_cursor *cursor)
{
    json_cursor_take(cursor, "");
    return cursor->at == cursor->end;
}

/* NULL, which it also passes on, where there is no digit. */
static const char *skip_digits(const char *at, const char *end)
{
    const char *start = at;

    while (at && at < end && *at >= '0' && *at <= '9')
        at++;
    return at == start ? NULL : at;
}

/* The end of the number at the cursor, or NULL. */
static const char *find_number_end(struct json_cursor *cursor)
{
    const char *end = cursor->end, *at;

    if (json_cursor_at_end(cursor))
        return NULL;
    at = cursor->at + (*cursor->at == '-');
    at = at < end && *at == '0' ? at + 1 : skip_digits(at, end);
    if (at && at < end && *at == '.')
        at = skip_digits(at + 1, end);
    if (at && at < end && (*at == 'e' || *at == 'E'))
        at = skip_digits(at + 1 + (at + 1 < end && (at[1] == '+' || at[1] == '-')), end);
    return at;
}

bool json_cursor_integer(struct json_cursor *cursor, int64_t most, int64_t *out)
{
    const char *end = find_number_end(cursor);
    int64_t number = 0;

    if (!end)
        return false;
    for (const char *at = cursor->at; at < end; at++)
        if (*at < '0' || *at > '9' || __builtin_mul_overflow(number, 10, &number) ||
            __builtin_add_overflow(number, *at - '0', &number) || number > most)
            return false;
    cursor->at = end;
    *out = number;
    return true;
}

bool json_cursor_real(struct json_cursor *cursor, double *out)
{
    const char *end = find_number_end(cursor);
    char digits[NUMBER_BYTES_MAX + 1];

    if (!end || end - cursor->at > NUMBER_BYTES_MAX)
        return false;
    *(char *)mempcpy(digits, cursor->at, (size_t)(end - cursor->at)) = '\0';
    cursor->at = end;
    *out = strtod(digits, NULL); /* Neither program sets a locale. */
    return true;
}

size_t json_plain_length(const char *bytes, size_t length)
{
    size_t count = 0;

    while (count < length && bytes[count] >= ' ' && bytes[count] <= '~' && bytes[count] != '"' &&
           bytes[count] != '\\')
        count++;
    return count;
}

bool json_cursor_value(struct json_cursor *cursor, json_t **out)
{
    json_error_t how_far;
    json_t *json =
        json_loadb(cursor->at, (size_t)(cursor->end - cursor->at),
                   JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES, &how_far);

    if (!json)
        return false;
    cursor->at += how_far.position;
    *out = json;
    return true;
}

bool json_cursor_text(struct json_cursor *cursor, char **out)
{
    const char *start;
    size_t length;
    json_t *json;

    if (json_cursor_at_end(cursor) || *cursor->at != '"')
        return false;
    start = cursor->at + 1;
    length = json_plain_length(start, (size_t)(cursor->end - start));
    if (start + length < cursor->end && start[length] == '"') {
        cursor->at = start + length + 1;
        *out = xstrndup(start, length);
        return true;
    }
    if (!json_cursor_value(cursor, &json))
        return false;
    *out = xstrdup(json_string_value(json));
    json_decref(json);
    return true;
}

bool json_cursor_word(struct json_cursor *cursor, const char *word)
{
    const char *at;

    if (json_cursor_at_end(cursor) || *cursor->at != '"')
        return false;
    for (at = cursor->at + 1; *word; word++, at++)
        if (at == cursor->end || *at != *word)
            return false;
    if (at == cursor->end || *at != '"')
        return false;
    cursor->at = at + 1;
    return true;
}
