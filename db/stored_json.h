/*
 * JSON as the file holds it: compact, with every key, and with nine digits of a real. It is written
 * directly, since building and dumping jansson's objects would cost more than storing them does.
 * Each function appends to `out`. Private to db/.
 */
#pragma once

#include "common/schema.h"

/* Any bytes, or null for NULL. */
void stored_json_text(const char *text, struct buffer *out);

void stored_json_strings(const struct strings *list, struct buffer *out);
void stored_json_value(json_t *json, struct buffer *out);
void stored_json_struct(const struct schema *schema, const void *value, struct buffer *out);

/* Starts a member of the object that `out` ends with; an empty `out` gets its opening brace. */
void stored_json_key(const char *key, struct buffer *out);

/* The same with the value of one of a struct's fields. */
void stored_json_field(const struct field *field, const void *value, struct buffer *out);
