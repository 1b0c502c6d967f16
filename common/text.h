/* Strings: building, listing, ordering, and making foreign bytes safe to show. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/error.h"

/* A growing string or run of bytes. Zero it to start; `data` is then NULL until the first add. */
struct buffer {
    char *data;
    size_t length;
    size_t capacity;
};

void buffer_add(struct buffer *buffer, const void *bytes, size_t length);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
/* Drops the first `length` bytes. */
void buffer_consume(struct buffer *buffer, size_t length);
/* The content, valid until the next change; "" when empty. */
const char *buffer_text(const struct buffer *buffer);
/* Hands the string to the caller, never NULL, and leaves the buffer empty. */
char *buffer_take(struct buffer *buffer);
void buffer_free(struct buffer *buffer);

/* A list that owns its strings. Zero it to start. */
struct strings {
    char **items;
    size_t count;
};

void strings_add(struct strings *list, const char *text);
void strings_addf(struct strings *list, const char *format, ...) PRINTF_LIKE(2, 3);
void strings_add_all(struct strings *list, const struct strings *more);
bool strings_contain(const struct strings *list, const char *text);
/* Sorts in natural order. */
void strings_sort(struct strings *list);
/* The caller frees the result. */
char *strings_join(const struct strings *list, const char *separator);
void strings_free(struct strings *list);

/* Equality in which NULL equals only NULL. */
bool text_equal(const char *a, const char *b);
bool text_starts_with(const char *text, const char *prefix);
/* Natural order: mlx5_2 comes before mlx5_10. Zero only for equal strings. */
int text_compare_natural(const char *a, const char *b);
/* Cuts white space off both ends, in place, and returns the new start. */
char *text_trim(char *text);
/* A copy that is valid UTF-8: NUL and each invalid byte become U+FFFD. The caller frees it. */
char *text_valid_utf8(const char *bytes, size_t length);
/* Nearly all text is, and so needs no closer look. */
static inline bool text_is_printable_ascii(const char *text)
{
    while (*text >= ' ' && *text <= '~')
        text++;
    return !*text;
}
/* A copy that cannot steer a terminal: controls and invalid bytes become \xNN. */
char *text_printable(const char *text);

/* The place of `name` in a table of names that ends with NULL, or -1. */
int names_find(const char *const *names, const char *name);
/* The same for a name that a person typed, in any case. The error lists the names. */
int names_parse(const char *const *names, const char *text, int *out, struct error *err);
