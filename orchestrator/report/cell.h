/* A field of a struct as the cell of a table. Private to report/. */
#pragma once

#include "protocol/schema.h"

/* Significant digits in formats for programs. */
enum {
    REAL_DIGITS = 9
};

/* Text, which the caller frees; else a number; else, with NAN, nothing. */
struct cell {
    char *text;
    double number;
};

/* Whether it has only printable ASCII, as nearly all text does, and so needs no closer look. */
static inline bool cell_is_ascii(const char *text)
{
    while (*text >= ' ' && *text <= '~')
        text++;
    return !*text;
}

/* Objects and lists of objects do not. */
bool cell_fits(const struct field *field);

struct cell cell_read(const struct field *field, const void *value);
