#include "common/json_print.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum form {
    FORM_BRIEF, /* of schema_print */
    FORM_WHOLE,
};

static const void *member(const void *value, size_t offset)
{
    return (const char *)value + offset;
}

static inline void add_bytes(const char *bytes, size_t length, struct buffer *out)
{
    if (out->length + length >= out->capacity) {
        buffer_add(out, bytes, length);
        return;
    }
    *(char *)mempcpy(out->data + out->length, bytes, length) = '\0';
    out->length += length;
}

static inline void add_word(const char *word, struct buffer *out)
{
    add_bytes(word, strlen(word), out);
}

/* Before an item or a member, unless it is the first. */
static void add_comma(struct buffer *out)
{
    char last = out->data[out->length - 1];

    if (last != '[' && last != '{')
        add_word(",", out);
}

static void add_dumped(const json_t *json, struct buffer *out)
{
    char *text = json_dumps(json, JSON_COMPACT | JSON_ENCODE_ANY);

    if (!text)
        abort();
    add_word(text, out);
    free(text);
}

static void add_text(const char *text, size_t limit, struct buffer *out)
{
    size_t length = text ? strlen(text) : 0;

    if (!text) {
        add_word("null", out);
    } else if (length <= limit && json_plain_length(text, length) == length) {
        add_word("\"", out);
        add_bytes(text, length, out);
        add_word("\"", out);
    } else {
        json_t *json = json_text_cut(text, limit);

        add_dumped(json, out);
        json_decref(json);
    }
}

void json_print_text(const char *text, struct buffer *out)
{
    add_text(text, SIZE_MAX / 2, out);
}

static void add_integer(int64_t number, struct buffer *out)
{
    char digits[sizeof "-9223372036854775808"], *first = digits + sizeof digits;

    for (int64_t rest = number; rest || first == digits + sizeof digits; rest /= 10)
        *--first = (char)('0' + llabs(rest % 10));
    if (number < 0)
        *--first = '-';
    add_bytes(first, (size_t)(digits + sizeof digits - first), out);
}

static void add_real(double number, struct buffer *out)
{
    char digits[32] = "";

    if (!isfinite(number)) {
        add_word("null", out);
        return;
    }
    if (fabs(number) < 1e9 && number == floor(number))
        add_integer((int64_t)number, out);
    else
        snprintf(digits, sizeof digits, "%.9g", number);
    add_word(digits, out);
    if (!strpbrk(digits, ".e"))
        add_word(".0", out);
}

/* With all the digits that it takes to read the same number back. */
static void add_exact_real(double number, struct buffer *out)
{
    char digits[32];

    snprintf(digits, sizeof digits, "%.15g", number);
    if (strtod(digits, NULL) != number)
        snprintf(digits, sizeof digits, "%.17g", number);
    add_word(digits, out);
}

static void add_strings(const struct strings *list, size_t limit, struct buffer *out)
{
    add_word("[", out);
    for (size_t i = 0; i < list->count; i++) {
        add_comma(out);
        add_text(list->items[i], limit, out);
    }
    add_word("]", out);
}

void json_print_strings(const struct strings *list, struct buffer *out)
{
    add_strings(list, SIZE_MAX / 2, out);
}

static void start_member(struct buffer *out)
{
    if (out->length)
        add_comma(out);
    else
        add_word("{", out);
}

void json_print_key(const char *key, struct buffer *out)
{
    start_member(out);
    json_print_text(key, out);
    add_word(":", out);
}

void json_print_value(json_t *json, struct buffer *out)
{
    const char *key;
    json_t *value;

    if (json_is_object(json)) {
        add_word("{", out);
        json_object_foreach (json, key, value) {
            json_print_key(key, out);
            json_print_value(value, out);
        }
        add_word("}", out);
    } else if (json_is_array(json)) {
        add_word("[", out);
        for (size_t i = 0; i < json_array_size(json); i++) {
            add_comma(out);
            json_print_value(json_array_get(json, i), out);
        }
        add_word("]", out);
    } else if (json_is_integer(json)) {
        add_integer(json_integer_value(json), out);
    } else if (json_is_real(json)) {
        add_real(json_real_value(json), out);
    } else if (json_is_boolean(json)) {
        add_word(json_is_true(json) ? "true" : "false", out);
    } else {
        json_print_text(json_string_value(json), out);
    }
}

static void add_count(int64_t number, struct buffer *out)
{
    if (number < 0)
        add_word("null", out);
    else
        add_integer(number, out);
}

static size_t count_items(const struct field *field, const void *value)
{
    if (field->type == FIELD_STRINGS)
        return ((const struct strings *)member(value, field->offset))->count;
    return *(const size_t *)member(value, field->count_offset);
}

/* Whether the field holds what an absent key is read as. */
static bool is_blank(const struct field *field, const void *value)
{
    const void *at = member(value, field->offset);

    switch (field->type) {
    case FIELD_BOOL:
        return !*(const bool *)at;
    case FIELD_INT:
        return *(const int *)at < 0;
    case FIELD_INT64:
        return *(const int64_t *)at < 0;
    case FIELD_REAL:
        return !field_is_in_bounds(field, *(const double *)at);
    case FIELD_TEXT:
    case FIELD_NAME:
        return !*(char *const *)at;
    case FIELD_JSON:
        return !*(json_t *const *)at;
    case FIELD_ENUM:
        return !*field->names[*(const int *)at];
    case FIELD_STRINGS:
    case FIELD_LIST:
        return count_items(field, value) == 0;
    case FIELD_OBJECT:
        for (size_t i = 0; i < field->schema->field_count; i++)
            if (!is_blank(&field->schema->fields[i], at))
                return false;
        return true;
    }
    abort();
}

static void add_struct(const struct schema *schema, const void *value, enum form form,
                       struct buffer *out);

static void add_list(const struct field *field, const void *value, enum form form,
                     struct buffer *out)
{
    const void *items = *(void *const *)member(value, field->offset);

    add_word("[", out);
    for (size_t i = 0; i < count_items(field, value); i++) {
        add_comma(out);
        add_struct(field->schema, member(items, i * field->schema->size), form, out);
    }
    add_word("]", out);
}

static void add_field(const struct field *field, const void *value, enum form form,
                      struct buffer *out)
{
    const void *at = member(value, field->offset);
    const char *name;

    start_member(out);
    add_word("\"", out);
    add_word(field->key, out);
    add_word("\":", out);
    switch (field->type) {
    case FIELD_BOOL:
        add_word(*(const bool *)at ? "true" : "false", out);
        break;
    case FIELD_INT:
        add_count(*(const int *)at, out);
        break;
    case FIELD_INT64:
        add_count(*(const int64_t *)at, out);
        break;
    case FIELD_REAL:
        if (form == FORM_BRIEF)
            add_exact_real(*(const double *)at, out);
        else
            add_real(*(const double *)at, out);
        break;
    case FIELD_TEXT:
    case FIELD_NAME:
        add_text(*(char *const *)at, SCHEMA_TEXT_MAX, out);
        break;
    case FIELD_ENUM:
        name = field->names[*(const int *)at];
        json_print_text(*name ? name : NULL, out);
        break;
    case FIELD_STRINGS:
        add_strings(at, SCHEMA_TEXT_MAX, out);
        break;
    case FIELD_JSON:
        if (form == FORM_BRIEF)
            add_dumped(*(json_t *const *)at, out);
        else
            json_print_value(*(json_t *const *)at, out);
        break;
    case FIELD_OBJECT:
        add_struct(field->schema, at, form, out);
        break;
    case FIELD_LIST:
        add_list(field, value, form, out);
        break;
    }
}

void json_print_field(const struct field *field, const void *value, struct buffer *out)
{
    add_field(field, value, FORM_WHOLE, out);
}

static void add_struct(const struct schema *schema, const void *value, enum form form,
                       struct buffer *out)
{
    add_word("{", out);
    for (size_t i = 0; i < schema->field_count; i++)
        if (form == FORM_WHOLE || !is_blank(&schema->fields[i], value))
            add_field(&schema->fields[i], value, form, out);
    add_word("}", out);
}

void schema_print(const struct schema *schema, const void *value, struct buffer *out)
{
    add_struct(schema, value, FORM_BRIEF, out);
}

void schema_print_whole(const struct schema *schema, const void *value, struct buffer *out)
{
    add_struct(schema, value, FORM_WHOLE, out);
}

json_t *schema_encode(const struct schema *schema, const void *value)
{
    struct buffer text = {0};
    json_t *json;

    schema_print_whole(schema, value, &text);
    json = alloc_checked(json_loads(text.data, 0, NULL));
    buffer_free(&text);
    return json;
}
