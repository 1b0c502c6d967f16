/* A field of a struct as the cell of a table. Private to report/. */
#pragma once

#include "protocol/schema.h"

/* Significant digits in formats for programs. */
enum {
    REAL_DIGITS = 9,
    WHOLE_DIGITS = 17,
};

/* Text, which the caller frees; else a number; else, with NAN, nothing. */
struct cell {
    char *text;
    double number;
};

/* Objects and lists of objects do not. */
bool cell_fits(const struct field *field);

struct cell cell_read(const struct field *field, const void *value);
