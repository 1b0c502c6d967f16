#include "db/stored_json.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

void stored_json_text(const char *text, struct buffer *out)
{
    const unsigned char *end = (const unsigned char *)text;
    json_t *json;
    char *escaped;

    while (end && *end >= ' ' && *end < 0x80 && *end != '"' && *end != '\\')
        end++;
    if (end && !*end) {
        add_word("\"", out);
        add_bytes(text, (size_t)((const char *)end - text), out);
        add_word("\"", out);
        return;
    }
    if (!text) {
        add_word("null", out);
        return;
    }
    json = json_text(text);
    escaped = json_dumps(json, JSON_ENCODE_ANY);
    if (!escaped)
        abort();
    add_word(escaped, out);
    free(escaped);
    json_decref(json);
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

void stored_json_strings(const struct strings *list, struct buffer *out)
{
    add_word("[", out);
    for (size_t i = 0; i < list->count; i++) {
        add_comma(out);
        stored_json_text(list->items[i], out);
    }
    add_word("]", out);
}

static void start_member(struct buffer *out)
{
    if (out->length)
        add_comma(out);
    else
        add_word("{", out);
}

void stored_json_key(const char *key, struct buffer *out)
{
    start_member(out);
    stored_json_text(key, out);
    add_word(":", out);
}

void stored_json_value(json_t *json, struct buffer *out)
{
    const char *key;
    json_t *member;

    if (json_is_object(json)) {
        add_word("{", out);
        json_object_foreach (json, key, member) {
            stored_json_key(key, out);
            stored_json_value(member, out);
        }
        add_word("}", out);
    } else if (json_is_array(json)) {
        add_word("[", out);
        for (size_t i = 0; i < json_array_size(json); i++) {
            add_comma(out);
            stored_json_value(json_array_get(json, i), out);
        }
        add_word("]", out);
    } else if (json_is_integer(json)) {
        add_integer(json_integer_value(json), out);
    } else if (json_is_real(json)) {
        add_real(json_real_value(json), out);
    } else if (json_is_boolean(json)) {
        add_word(json_is_true(json) ? "true" : "false", out);
    } else {
        stored_json_text(json_string_value(json), out);
    }
}

static void add_count(int64_t number, struct buffer *out)
{
    if (number < 0)
        add_word("null", out);
    else
        add_integer(number, out);
}

static void add_list(const struct schema *schema, const char *items, size_t count,
                     struct buffer *out)
{
    add_word("[", out);
    for (size_t i = 0; i < count; i++) {
        add_comma(out);
        stored_json_struct(schema, items + i * schema->size, out);
    }
    add_word("]", out);
}

void stored_json_field(const struct field *field, const void *value, struct buffer *out)
{
    const void *at = (const char *)value + field->offset;
    const void *count = (const char *)value + field->count_offset;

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
        add_real(*(const double *)at, out);
        break;
    case FIELD_TEXT:
    case FIELD_NAME:
        stored_json_text(*(char *const *)at, out);
        break;
    case FIELD_ENUM:
        at = field->names[*(const int *)at];
        stored_json_text(*(const char *)at ? at : NULL, out);
        break;
    case FIELD_STRINGS:
        stored_json_strings(at, out);
        break;
    case FIELD_JSON:
        stored_json_value(*(json_t *const *)at, out);
        break;
    case FIELD_OBJECT:
        stored_json_struct(field->schema, at, out);
        break;
    case FIELD_LIST:
        add_list(field->schema, *(char *const *)at, *(const size_t *)count, out);
        break;
    }
}

void stored_json_struct(const struct schema *schema, const void *value, struct buffer *out)
{
    add_word("{", out);
    for (size_t i = 0; i < schema->field_count; i++)
        stored_json_field(&schema->fields[i], value, out);
    add_word("}", out);
}
