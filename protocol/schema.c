#include "protocol/schema.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static void *member(void *value, size_t offset)
{
    return (char *)value + offset;
}

static const void *const_member(const void *value, size_t offset)
{
    return (const char *)value + offset;
}

void schema_init(const struct schema *schema, void *value)
{
    memset(value, 0, schema->size);
    for (size_t i = 0; i < schema->field_count; i++) {
        const struct field *field = &schema->fields[i];
        void *at = member(value, field->offset);

        if (field->type == FIELD_INT)
            *(int *)at = UNKNOWN;
        else if (field->type == FIELD_INT64)
            *(int64_t *)at = UNKNOWN;
        else if (field->type == FIELD_REAL)
            *(double *)at = NAN;
        else if (field->type == FIELD_OBJECT)
            schema_init(field->schema, at);
    }
}

static void free_list(const struct field *field, void *value)
{
    void *items = *(void **)member(value, field->offset);
    size_t count = *(size_t *)member(value, field->count_offset);

    for (size_t i = 0; i < count; i++)
        schema_free(field->schema, member(items, i * field->schema->size));
    free(items);
}

void schema_free(const struct schema *schema, void *value)
{
    for (size_t i = 0; i < schema->field_count; i++) {
        const struct field *field = &schema->fields[i];
        void *at = member(value, field->offset);

        if (field->type == FIELD_TEXT || field->type == FIELD_NAME)
            free(*(char **)at);
        else if (field->type == FIELD_STRINGS)
            strings_free(at);
        else if (field->type == FIELD_JSON)
            json_decref(*(json_t **)at);
        else if (field->type == FIELD_OBJECT)
            schema_free(field->schema, at);
        else if (field->type == FIELD_LIST)
            free_list(field, value);
    }
    schema_init(schema, value);
}

static json_t *encode_text(const char *text, size_t limit)
{
    char *valid;
    size_t length;
    json_t *json;

    if (!text)
        return json_null();
    valid = text_valid_utf8(text, strlen(text));
    length = strnlen(valid, limit);
    while ((valid[length] & 0xc0) == 0x80) /* Cut between characters. */
        length--;
    json = json_stringn(valid, length);
    free(valid);
    return json;
}

json_t *json_text(const char *text)
{
    return encode_text(text, SIZE_MAX / 2);
}

static json_t *encode_integer(int64_t number)
{
    return number < 0 ? json_null() : json_integer(number);
}

static json_t *encode_strings(const struct strings *list)
{
    json_t *array = json_array();

    for (size_t i = 0; i < list->count; i++)
        json_array_append_new(array, encode_text(list->items[i], SCHEMA_TEXT_MAX));
    return array;
}

static json_t *encode_list(const struct field *field, const void *value)
{
    const void *items = *(void *const *)const_member(value, field->offset);
    size_t count = *(const size_t *)const_member(value, field->count_offset);
    json_t *array = json_array();

    for (size_t i = 0; i < count; i++)
        json_array_append_new(
            array, schema_encode(field->schema, const_member(items, i * field->schema->size)));
    return array;
}

static json_t *encode_field(const struct field *field, const void *value)
{
    const void *at = const_member(value, field->offset);
    const char *name;

    switch (field->type) {
    case FIELD_BOOL:
        return json_boolean(*(const bool *)at);
    case FIELD_INT:
        return encode_integer(*(const int *)at);
    case FIELD_INT64:
        return encode_integer(*(const int64_t *)at);
    case FIELD_REAL:
        return isfinite(*(const double *)at) ? json_real(*(const double *)at) : json_null();
    case FIELD_TEXT:
    case FIELD_NAME:
        return encode_text(*(char *const *)at, SCHEMA_TEXT_MAX);
    case FIELD_ENUM:
        name = field->names[*(const int *)at];
        return *name ? json_string(name) : json_null();
    case FIELD_STRINGS:
        return encode_strings(at);
    case FIELD_JSON:
        return *(json_t *const *)at ? json_incref(*(json_t *const *)at) : json_null();
    case FIELD_OBJECT:
        return schema_encode(field->schema, at);
    case FIELD_LIST:
        return encode_list(field, value);
    }
    abort();
}

json_t *schema_encode(const struct schema *schema, const void *value)
{
    json_t *object = json_object();

    for (size_t i = 0; i < schema->field_count; i++)
        json_object_set_new(object, schema->fields[i].key, encode_field(&schema->fields[i], value));
    return object;
}

static int check_integer(const json_t *json, int64_t most, struct error *err)
{
    if (!json_is_integer(json) || json_integer_value(json) < 0 || json_integer_value(json) > most)
        return error_set(err, "not a whole number from 0 to %lld", (long long)most);
    return 0;
}

static int check_text(const json_t *json, struct error *err)
{
    if (!json_is_string(json) || json_string_length(json) > SCHEMA_TEXT_MAX)
        return error_set(err, "not a text of at most %d bytes", SCHEMA_TEXT_MAX);
    return 0;
}

static int check_array(const json_t *json, struct error *err)
{
    if (!json_is_array(json) || json_array_size(json) > SCHEMA_LIST_MAX)
        return error_set(err, "not a list of at most %d items", SCHEMA_LIST_MAX);
    return 0;
}

static int decode_enum(const struct field *field, const char *name, int *at, struct error *err)
{
    int found = names_find(field->names, name);

    if (found < 0)
        return error_set(err, "not one of the known words");
    *at = found;
    return 0;
}

static int decode_strings(const json_t *json, struct strings *list, struct error *err)
{
    if (check_array(json, err) < 0)
        return -1;
    for (size_t i = 0; i < json_array_size(json); i++) {
        if (check_text(json_array_get(json, i), err) < 0)
            return -1;
        strings_add(list, json_string_value(json_array_get(json, i)));
    }
    return 0;
}

static int decode_list(const struct field *field, const json_t *json, void *value,
                       struct error *err)
{
    void **items = member(value, field->offset);
    size_t *count = member(value, field->count_offset);

    if (check_array(json, err) < 0)
        return -1;
    for (; *count < json_array_size(json); ++*count) {
        *items = array_grow(*items, *count, field->schema->size);
        if (schema_decode(field->schema, json_array_get(json, *count),
                          member(*items, *count * field->schema->size), err) < 0)
            return -1;
    }
    return 0;
}

static int decode_null(const struct field *field, void *at, struct error *err)
{
    if (field->type == FIELD_NAME || field->type == FIELD_OBJECT ||
        (field->type == FIELD_ENUM && decode_enum(field, "", at, err) < 0))
        return error_set(err, "missing");
    return 0;
}

static int decode_field(const struct field *field, const json_t *json, void *value,
                        struct error *err)
{
    void *at = member(value, field->offset);

    if (!json || json_is_null(json))
        return decode_null(field, at, err);
    switch (field->type) {
    case FIELD_BOOL:
        *(bool *)at = json_is_true(json);
        return json_is_boolean(json) ? 0 : error_set(err, "not true or false");
    case FIELD_INT:
        *(int *)at = (int)json_integer_value(json);
        return check_integer(json, INT_MAX, err);
    case FIELD_INT64:
        *(int64_t *)at = json_integer_value(json);
        return check_integer(json, INT64_MAX, err);
    case FIELD_REAL:
        *(double *)at = json_number_value(json);
        return json_is_number(json) ? 0 : error_set(err, "not a number");
    case FIELD_TEXT:
    case FIELD_NAME:
        *(char **)at = xstrdup(json_string_value(json));
        return check_text(json, err);
    case FIELD_ENUM:
        return decode_enum(field, json_string_value(json), at, err);
    case FIELD_STRINGS:
        return decode_strings(json, at, err);
    case FIELD_JSON:
        *(json_t **)at = json_deep_copy(json);
        return 0;
    case FIELD_OBJECT:
        return schema_decode(field->schema, json, at, err);
    case FIELD_LIST:
        return decode_list(field, json, value, err);
    }
    abort();
}

int schema_decode(const struct schema *schema, const json_t *json, void *value, struct error *err)
{
    schema_init(schema, value);
    if (!json_is_object(json))
        return error_set(err, "not an object");
    for (size_t i = 0; i < schema->field_count; i++) {
        const struct field *field = &schema->fields[i];

        if (decode_field(field, json_object_get(json, field->key), value, err) < 0) {
            schema_free(schema, value);
            return error_prefix(err, "%s", field->key);
        }
    }
    return 0;
}
