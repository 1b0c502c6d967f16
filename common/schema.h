/*
 * A struct described once, as a table of fields, and from that: reading it, and freeing it.
 * This is the only decoder of what a node sends, so every limit on such input is here.
 */
#pragma once

#include <jansson.h>
#include <stddef.h>
#include <stdint.h>

#include "common/alloc.h"
#include "common/error.h"
#include "common/json_cursor.h"
#include "common/text.h"

/* Numbers are never negative. An integer that is not known is UNKNOWN, a real NAN, a text NULL. */
enum {
    UNKNOWN = -1,
    SCHEMA_TEXT_MAX = 8192, /* bytes; the encoder cuts longer text */
    SCHEMA_LIST_MAX = 8192,
};

/* Rails are held against each other, so one rate far above this would make sound ones look slow. */
#define SCHEMA_GBPS_MAX 1e5

enum field_type {
    FIELD_BOOL,
    FIELD_INT,
    FIELD_INT64,
    FIELD_REAL,
    FIELD_TEXT, /* may be null */
    FIELD_NAME, /* text that must be there */
    FIELD_ENUM, /* it must be there, unless its first name is "", which stands for null */
    FIELD_STRINGS,
    FIELD_JSON, /* any JSON, kept as it is */
    FIELD_OBJECT,
    FIELD_LIST,
};

struct field {
    const char *key;
    enum field_type type;
    size_t offset;
    size_t count_offset;         /* FIELD_LIST */
    const struct schema *schema; /* FIELD_OBJECT, FIELD_LIST */
    const char *const *names;    /* FIELD_ENUM; ends with NULL */
    double most;                 /* FIELD_REAL; 0 for any figure that a node could measure */
};

struct schema {
    size_t size;
    const struct field *fields;
    size_t field_count;
};

/* The member's name is its JSON key, and its C type chooses the field's. */
// clang-format off
#define FIELD(T, member)                                                                           \
    {#member,                                                                                      \
     _Generic(((T *)0)->member, bool: FIELD_BOOL, int: FIELD_INT, int64_t: FIELD_INT64,            \
              double: FIELD_REAL, char *: FIELD_TEXT, struct strings: FIELD_STRINGS,               \
              json_t *: FIELD_JSON),                                                               \
     offsetof(T, member)}
#define NAME_FIELD(T, member) {#member, FIELD_NAME, offsetof(T, member)}
#define GBPS_FIELD(T, member) {#member, FIELD_REAL, offsetof(T, member), .most = SCHEMA_GBPS_MAX}
#define ENUM_FIELD(T, member, table) {#member, FIELD_ENUM, offsetof(T, member), .names = (table)}
#define OBJECT_FIELD(T, member, of) {#member, FIELD_OBJECT, offsetof(T, member), .schema = &(of)}
#define LIST_FIELD(T, member, count, of)                                                           \
    {#member, FIELD_LIST, offsetof(T, member), offsetof(T, count), &(of)}
#define SCHEMA(T, fields) {sizeof(T), (fields), COUNT_OF(fields)}
// clang-format on

/* Whether a node could have measured that for a real field. */
bool field_is_in_bounds(const struct field *field, double number);

/* Makes every field of `value` unknown, false or empty. */
void schema_init(const struct schema *schema, void *value);

/*
 * Fills `value` from the object at the cursor. The caller frees it with schema_free. An absent key
 * counts as null and an unknown key is ignored. On failure `value` holds nothing, and `err` names
 * the field.
 */
int schema_read(const struct schema *schema, struct json_cursor *cursor, void *value,
                struct error *err);

/* The same for JSON that is parsed already. Where there is a choice, schema_read is far cheaper. */
int schema_decode(const struct schema *schema, const json_t *json, void *value, struct error *err);

/* Frees what `value` points to, not `value` itself, and leaves it as schema_init does. */
void schema_free(const struct schema *schema, void *value);

/* A JSON string of any bytes, or null for NULL. */
json_t *json_text(const char *text);

/* The same with at most `limit` bytes. */
json_t *json_text_cut(const char *text, size_t limit);
