/* Numbers by text. */
#pragma once

#include <jansson.h>
#include <stddef.h>

/* Zero it to start. */
struct string_map {
    json_t *object;
};

/* The number under `key`, or else `absent`. */
size_t string_map_get(const struct string_map *map, const char *key, size_t absent);
void string_map_set(struct string_map *map, const char *key, size_t number);
void string_map_free(struct string_map *map);
