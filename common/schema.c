#include "common/schema.h"

#include <assert.h>
#include <limits.h>
#include <math.h>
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

json_t *json_text_cut(const char *text, size_t limit)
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
    return json_text_cut(text, SIZE_MAX / 2);
}

bool field_is_in_bounds(const struct field *field, double number)
{
    return number >= 0 && number <= (field->most > 0 ? field->most : REAL_MAX);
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
    return field_is_in_bounds(field, *at) ? 0 : error_set(err, "not a figure that can be measured");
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
