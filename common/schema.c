#include "common/schema.h"

#include <assert.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REAL_MAX 1e19

enum {
    STACK_LIST_BYTES = 4096
};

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

static void free_members(const struct schema *schema, void *value)
{
    for (const struct field *field = schema->fields;
         field < END_OF(schema->fields, schema->field_count); field++) {
        void *at = member(value, field->offset);

        if (field->type == FIELD_TEXT || field->type == FIELD_NAME) {
            free(*(char **)at);
        } else if (field->type == FIELD_STRINGS) {
            strings_free(at);
        } else if (field->type == FIELD_JSON) {
            json_decref(*(json_t **)at);
        } else if (field->type == FIELD_OBJECT) {
            free_members(field->schema, at);
        } else if (field->type == FIELD_LIST) {
            for (size_t i = 0; i < *(size_t *)member(value, field->count_offset); i++)
                free_members(field->schema, member(*(void **)at, i * field->schema->size));
            free(*(void **)at);
        }
    }
}

void schema_free(const struct schema *schema, void *value)
{
    free_members(schema, value);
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

static bool is_in_bounds(const struct field *field, double number)
{
    return number >= 0 && number <= (field->most > 0 ? field->most : REAL_MAX);
}

static void print_word(struct buffer *out, const char *word)
{
    buffer_add(out, word, strlen(word));
}

/* Takes over `json`. */
static void print_json(struct buffer *out, json_t *json)
{
    char *text = json_dumps(json, JSON_COMPACT | JSON_ENCODE_ANY);

    if (!text)
        abort();
    print_word(out, text);
    free(text);
    json_decref(json);
}

static void print_text(struct buffer *out, const char *text)
{
    size_t length = strlen(text);

    if (length > SCHEMA_TEXT_MAX || json_plain_length(text, length) < length) {
        print_json(out, encode_text(text, SCHEMA_TEXT_MAX));
        return;
    }
    print_word(out, "\"");
    buffer_add(out, text, length);
    print_word(out, "\"");
}

static void print_integer(struct buffer *out, int64_t number)
{
    char digits[20], *first = digits + sizeof digits;

    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    buffer_add(out, first, (size_t)(digits + sizeof digits - first));
}

/* With all the digits that it takes to read the same number back. */
static void print_real(struct buffer *out, double number)
{
    char digits[32];

    snprintf(digits, sizeof digits, "%.15g", number);
    if (strtod(digits, NULL) != number)
        snprintf(digits, sizeof digits, "%.17g", number);
    print_word(out, digits);
}

static size_t count_items(const struct field *field, const void *value)
{
    if (field->type == FIELD_STRINGS)
        return ((const struct strings *)const_member(value, field->offset))->count;
    return *(const size_t *)const_member(value, field->count_offset);
}

/* Whether the field holds what an absent key is read as. */
static bool is_blank(const struct field *field, const void *value)
{
    const void *at = const_member(value, field->offset);

    switch (field->type) {
    case FIELD_BOOL:
        return !*(const bool *)at;
    case FIELD_INT:
        return *(const int *)at < 0;
    case FIELD_INT64:
        return *(const int64_t *)at < 0;
    case FIELD_REAL:
        return !is_in_bounds(field, *(const double *)at);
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

static void print_list(struct buffer *out, const struct field *field, const void *value)
{
    const void *at = const_member(value, field->offset);

    for (size_t i = 0; i < count_items(field, value); i++) {
        print_word(out, i ? "," : "[");
        if (field->type == FIELD_STRINGS)
            print_text(out, ((const struct strings *)at)->items[i]);
        else
            schema_print(field->schema, const_member(*(void *const *)at, i * field->schema->size),
                         out);
    }
    print_word(out, "]");
}

static void print_field(struct buffer *out, const struct field *field, const void *value)
{
    const void *at = const_member(value, field->offset);

    switch (field->type) {
    case FIELD_BOOL:
        print_word(out, "true");
        break;
    case FIELD_INT:
        print_integer(out, *(const int *)at);
        break;
    case FIELD_INT64:
        print_integer(out, *(const int64_t *)at);
        break;
    case FIELD_REAL:
        print_real(out, *(const double *)at);
        break;
    case FIELD_TEXT:
    case FIELD_NAME:
        print_text(out, *(char *const *)at);
        break;
    case FIELD_ENUM:
        print_text(out, field->names[*(const int *)at]);
        break;
    case FIELD_JSON:
        print_json(out, json_incref(*(json_t *const *)at));
        break;
    case FIELD_OBJECT:
        schema_print(field->schema, at, out);
        break;
    case FIELD_STRINGS:
    case FIELD_LIST:
        print_list(out, field, value);
        break;
    }
}

void schema_print(const struct schema *schema, const void *value, struct buffer *out)
{
    const char *opening = "{\"";

    for (size_t i = 0; i < schema->field_count; i++) {
        if (is_blank(&schema->fields[i], value))
            continue;
        buffer_add(out, opening, 2);
        print_word(out, schema->fields[i].key);
        print_word(out, "\":");
        print_field(out, &schema->fields[i], value);
        opening = ",\"";
    }
    print_word(out, *opening == '{' ? "{}" : "}");
}

static int read_object(const struct schema *schema, struct json_cursor *cursor, void *value,
                       struct error *err);

static int read_integer(const struct field *field, struct json_cursor *cursor, void *at,
                        struct error *err)
{
    int64_t most = field->type == FIELD_INT ? INT_MAX : INT64_MAX, number;

    if (!json_cursor_integer(cursor, most, &number))
        return error_set(err, "not a whole number from 0 to %lld", (long long)most);
    if (field->type == FIELD_INT)
        *(int *)at = (int)number;
    else
        *(int64_t *)at = number;
    return 0;
}

static int read_real(const struct field *field, struct json_cursor *cursor, double *at,
                     struct error *err)
{
    if (!json_cursor_real(cursor, at))
        return error_set(err, "not a number");
    return is_in_bounds(field, *at) ? 0 : error_set(err, "not a figure that can be measured");
}

static int read_text(struct json_cursor *cursor, char **at, struct error *err)
{
    if (!json_cursor_text(cursor, at) || strlen(*at) > SCHEMA_TEXT_MAX)
        return error_set(err, "not a text of at most %d bytes", SCHEMA_TEXT_MAX);
    return 0;
}

static int read_enum(const struct field *field, struct json_cursor *cursor, int *at,
                     struct error *err)
{
    for (int i = 0; field->names[i]; i++) {
        if (json_cursor_word(cursor, field->names[i])) {
            *at = i;
            return 0;
        }
    }
    return error_set(err, "not one of the known words");
}

/* A list that is being read. A short one stays on the stack, so that it is allocated once. */
struct items {
    size_t size, count;
    void *heap;
    max_align_t stack[STACK_LIST_BYTES / sizeof(max_align_t)];
};

/* With the room that APPEND takes for granted. */
static void move_to_heap(struct items *items)
{
    size_t capacity = 1;

    if (items->heap || items->count == 0)
        return;
    while (capacity < items->count)
        capacity *= 2;
    items->heap = xreallocarray(NULL, capacity, items->size);
    memcpy(items->heap, items->stack, items->count * items->size);
}

/* The item is in the list before it is read, so that it is freed after a failure. */
static int read_item(const struct field *field, struct json_cursor *cursor, struct items *items,
                     struct error *err)
{
    void *item;

    if ((items->count + 1) * items->size > sizeof items->stack) {
        move_to_heap(items);
        items->heap = array_grow(items->heap, items->count, items->size);
    }
    item = member(items->heap ? items->heap : items->stack, items->count++ * items->size);
    if (field->type == FIELD_STRINGS) {
        *(char **)item = NULL;
        return read_text(cursor, item, err);
    }
    schema_init(field->schema, item);
    return read_object(field->schema, cursor, item, err);
}

static int read_items(const struct field *field, struct json_cursor *cursor, struct items *items,
                      struct error *err)
{
    bool more = json_cursor_take(cursor, "[");

    if (more && json_cursor_take(cursor, "]"))
        return 0;
    while (more && items->count < SCHEMA_LIST_MAX) {
        if (read_item(field, cursor, items, err) < 0)
            return -1;
        if (json_cursor_take(cursor, "]"))
            return 0;
        more = json_cursor_take(cursor, ",");
    }
    return error_set(err, "not a list of at most %d items", SCHEMA_LIST_MAX);
}

static int read_list(const struct field *field, struct json_cursor *cursor, void *value,
                     struct error *err)
{
    struct items items; /* An initializer would zero the stack too. */
    int status;

    items.size = field->type == FIELD_STRINGS ? sizeof(char *) : field->schema->size;
    items.count = 0;
    items.heap = NULL;
    status = read_items(field, cursor, &items, err);
    move_to_heap(&items);
    if (field->type == FIELD_STRINGS) {
        *(struct strings *)member(value, field->offset) = (struct strings){items.heap, items.count};
    } else {
        *(void **)member(value, field->offset) = items.heap;
        *(size_t *)member(value, field->count_offset) = items.count;
    }
    return status;
}

static int read_field(const struct field *field, struct json_cursor *cursor, void *value,
                      struct error *err)
{
    void *at = member(value, field->offset);

    switch (field->type) {
    case FIELD_BOOL:
        *(bool *)at = json_cursor_take(cursor, "true");
        return *(bool *)at || json_cursor_take(cursor, "false")
                   ? 0
                   : error_set(err, "not true or false");
    case FIELD_INT:
    case FIELD_INT64:
        return read_integer(field, cursor, at, err);
    case FIELD_REAL:
        return read_real(field, cursor, at, err);
    case FIELD_TEXT:
    case FIELD_NAME:
        return read_text(cursor, at, err);
    case FIELD_ENUM:
        return read_enum(field, cursor, at, err);
    case FIELD_JSON:
        return json_cursor_value(cursor, at) ? 0 : error_set(err, "not JSON");
    case FIELD_OBJECT:
        return read_object(field->schema, cursor, at, err);
    case FIELD_STRINGS:
    case FIELD_LIST:
        return read_list(field, cursor, value, err);
    }
    abort();
}

/* `given` has a bit for each field that had a value other than null. */
static int check_required(const struct schema *schema, uint64_t given, struct error *err)
{
    for (size_t i = 0; i < schema->field_count; i++) {
        const struct field *field = &schema->fields[i];

        if (given >> i & 1)
            continue;
        if (field->type == FIELD_NAME || (field->type == FIELD_ENUM && *field->names[0]))
            return error_set(err, "%s: missing", field->key);
        if (field->type == FIELD_OBJECT && check_required(field->schema, 0, err) < 0)
            return error_prefix(err, "%s", field->key);
    }
    return 0;
}

/*
 * Takes a key and its colon. `place` becomes that of its field, or the number of fields for a key
 * that is not known. Keys mostly come in the order of the fields, so the search starts at `place`.
 */
static bool read_key(const struct schema *schema, struct json_cursor *cursor, size_t *place)
{
    char *key;

    for (; *place < schema->field_count; ++*place)
        if (json_cursor_word(cursor, schema->fields[*place].key))
            return json_cursor_take(cursor, ":");
    if (!json_cursor_text(cursor, &key))
        return false;
    *place = 0;
    while (*place < schema->field_count && strcmp(key, schema->fields[*place].key) != 0)
        ++*place;
    free(key);
    return json_cursor_take(cursor, ":");
}

static bool skip_value(struct json_cursor *cursor)
{
    json_t *json = NULL;
    bool found = json_cursor_value(cursor, &json);

    json_decref(json);
    return found;
}

/* `value` is as schema_init leaves it. Calls nest only as deeply as schemas do. */
static int read_object(const struct schema *schema, struct json_cursor *cursor, void *value,
                       struct error *err)
{
    uint64_t given = 0;
    size_t place = 0;

    assert(schema->field_count <= sizeof given * CHAR_BIT);
    if (!json_cursor_take(cursor, "{"))
        return error_set(err, "not an object");
    for (bool first = true; !json_cursor_take(cursor, "}"); first = false, place++) {
        if (!(first || json_cursor_take(cursor, ",")) || !read_key(schema, cursor, &place) ||
            (place == schema->field_count && !skip_value(cursor)))
            return error_set(err, "not JSON");
        if (place == schema->field_count || json_cursor_take(cursor, "null"))
            continue;
        if (given >> place & 1)
            return error_set(err, "%s: given twice", schema->fields[place].key);
        if (read_field(&schema->fields[place], cursor, value, err) < 0)
            return error_prefix(err, "%s", schema->fields[place].key);
        given |= UINT64_C(1) << place;
    }
    return check_required(schema, given, err);
}

int schema_read(const struct schema *schema, struct json_cursor *cursor, void *value,
                struct error *err)
{
    schema_init(schema, value);
    if (read_object(schema, cursor, value, err) == 0)
        return 0;
    schema_free(schema, value);
    return -1;
}

int schema_decode(const struct schema *schema, const json_t *json, void *value, struct error *err)
{
    char *dumped = json ? json_dumps(json, JSON_COMPACT) : NULL;
    const char *text = dumped ? dumped : "";
    int status = schema_read(schema, &(struct json_cursor){text, strchr(text, '\0')}, value, err);

    free(dumped);
    return status;
}
