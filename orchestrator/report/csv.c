#include "report/csv.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/cell.h"

static void start_cell(struct csv *csv)
{
    if (csv->column++)
        fputc_unlocked(',', csv->out);
}

/* Spreadsheets for East Asian languages also accept the full-width signs. */
static bool starts_formula(const char *text)
{
    static const char *const signs[] = {"=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20"};

    text += strspn(text, " \"");
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (*text == *signs[i] && text_starts_with(text, signs[i]))
            return true;
    return false;
}

static void write_text(struct csv *csv, const char *safe)
{
    const char *quote = strpbrk(safe, ",;\"") ? "\"" : NULL;

    if (quote)
        fputs(quote, csv->out);
    for (const char *at = safe; *at; at++) {
        /* Where the decimal mark is a comma, spreadsheets start a new cell at a semicolon. */
        if ((at == safe || at[-1] == ';') && starts_formula(at))
            fputc_unlocked('\'', csv->out);
        if (*at == '"')
            fputc_unlocked('"', csv->out);
        fputc_unlocked(*at, csv->out);
    }
    if (quote)
        fputs(quote, csv->out);
}

void csv_text(struct csv *csv, const char *text)
{
    char *escaped = text && !cell_is_ascii(text) ? text_printable(text) : NULL;

    start_cell(csv);
    if (text)
        write_text(csv, escaped ? escaped : text);
    free(escaped);
}

void csv_number(struct csv *csv, double number)
{
    start_cell(csv);
    if (fabs(number) < (double)INT64_MAX && number == trunc(number))
        fprintf(csv->out, "%lld", (long long)number);
    else if (isfinite(number))
        fprintf(csv->out, "%.*g", REAL_DIGITS, number);
}

void csv_keys(struct csv *csv, const struct schema *schema)
{
    for (size_t i = 0; i < schema->field_count; i++)
        if (cell_fits(&schema->fields[i]))
            csv_text(csv, schema->fields[i].key);
}

void csv_values(struct csv *csv, const struct schema *schema, const void *value)
{
    for (size_t i = 0; i < schema->field_count; i++) {
        struct cell cell = cell_read(&schema->fields[i], value);

        if (cell.text)
            csv_text(csv, cell.text);
        else if (cell_fits(&schema->fields[i]))
            csv_number(csv, cell.number);
        free(cell.text);
    }
}

void csv_end_row(struct csv *csv)
{
    fputc('\n', csv->out);
    csv->column = 0;
}
