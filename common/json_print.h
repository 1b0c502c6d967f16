/*
 * Compact JSON, valid whatever bytes the texts hold. It is appended to `out` directly, since
 * building and dumping jansson's objects would cost more than sending or storing them does.
 */
#pragma once

#include "common/schema.h"

/*
 * The shortest JSON that schema_read takes back: without the fields that are unknown, false or
 * empty. A figure that is out of bounds counts as unknown.
 */
void schema_print(const struct schema *schema, const void *value, struct buffer *out);

/* With every field. Reals have nine digits, here and in all that follow. */
void schema_print_whole(const struct schema *schema, const void *value, struct buffer *out);

/* The same as one of jansson's objects, which the caller owns. */
json_t *schema_encode(const struct schema *schema, const void *value);

/* Null for NULL. */
void json_print_text(const char *text, struct buffer *out);

void json_print_strings(const struct strings *list, struct buffer *out);
void json_print_value(json_t *json, struct buffer *out);

/* Starts a member of the object that `out` ends with; an empty `out` gets its opening brace. */
void json_print_key(const char *key, struct buffer *out);

/* The same with the value of one of a struct's fields. */
void json_print_field(const struct field *field, const void *value, struct buffer *out);
