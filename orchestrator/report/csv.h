/* CSV whose cells follow RFC 4180 and are safe to open in a spreadsheet. Rows end with LF. */
#pragma once

#include "report/format.h"

int csv_write_campaign(const struct report *report, const struct campaign_rows *rows,
                       struct error *err);

/* A struct's field: text, which the caller frees; else a number; else, with NAN, nothing. */
struct cell {
    char *text;
    double number;
};

/* Objects and lists of objects do not. */
bool cell_fits(const struct field *field);

struct cell cell_read(const struct field *field, const void *value);

/* Start with only `out` set. */
struct csv {
    FILE *out;
    size_t column;
};

/*
 * NULL is an empty cell. Controls and invalid bytes become \xNN, and an apostrophe goes before what
 * a spreadsheet would take for a formula.
 */
void csv_text(struct csv *csv, const char *text);

/* Left as a number, also when negative. NAN is an empty cell. */
void csv_number(struct csv *csv, double number);

/* A cell for each field that is not an object or a list of objects: its key, or its value. */
void csv_keys(struct csv *csv, const struct schema *schema);
void csv_values(struct csv *csv, const struct schema *schema, const void *value);

void csv_end_row(struct csv *csv);
