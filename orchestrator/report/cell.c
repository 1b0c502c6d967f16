#include "report/cell.h"

#include <math.h>

bool cell_fits(const struct field *field)
{
    return field->type != FIELD_OBJECT && field->type != FIELD_LIST;
}

static struct cell of_text(const char *text)
{
    return (struct cell){xstrdup(text), NAN};
}

static struct cell of_integer(int64_t number)
{
    return (struct cell){NULL, number < 0 ? NAN : (double)number};
}

static struct cell of_json(const json_t *json)
{
    size_t flags = JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(REAL_DIGITS);

    if (json_is_string(json))
        return of_text(json_string_value(json));
    if (json_is_number(json))
        return (struct cell){NULL, json_number_value(json)};
    return (struct cell){json && !json_is_null(json) ? json_dumps(json, flags) : NULL, NAN};
}

struct cell cell_read(const struct field *field, const void *value)
{
    const void *at = (const char *)value + field->offset;
    const char *name;

    switch (field->type) {
    case FIELD_BOOL:
        return of_text(*(const bool *)at ? "true" : "false");
    case FIELD_INT:
        return of_integer(*(const int *)at);
    case FIELD_INT64:
        return of_integer(*(const int64_t *)at);
    case FIELD_REAL:
        return (struct cell){NULL, *(const double *)at};
    case FIELD_TEXT:
    case FIELD_NAME:
        return of_text(*(char *const *)at);
    case FIELD_ENUM:
        name = field->names[*(const int *)at];
        return of_text(*name ? name : NULL);
    case FIELD_STRINGS:
        return (struct cell){strings_join(at, "; "), NAN};
    case FIELD_JSON:
        return of_json(*(json_t *const *)at);
    case FIELD_OBJECT:
    case FIELD_LIST:
        break;
    }
    return of_text(NULL);
}
