/* Reads a user's JSON file of any length, keeping only the members that a schema names. */
#pragma once

#include "common/schema.h"

enum {
    JSON_STREAM_HELD_MIB = 64
};

/* An item of a list that has just been read. */
struct json_item {
    const struct schema *schema; /* that of the list's items */
    json_t *json;
    const json_t *owner; /* the object that has the list, as far as it has been read */
    const json_t *root;  /* likewise */
};

/* Returns whether it has dealt with the item, which is then left out of its list. */
typedef bool json_item_taker(void *user, const struct json_item *item);

/*
 * Gives what `take` has left of the file in `*out`, which the caller releases. Only the keys of
 * `schema` are used, and no type is checked. It fails if it would have to hold more than
 * JSON_STREAM_HELD_MIB at once.
 */
int json_stream_read(const char *path, const struct schema *schema, json_item_taker *take,
                     void *user, json_t **out, struct error *err);
