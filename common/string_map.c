#include "common/string_map.h"

size_t string_map_get(const struct string_map *map, const char *key, size_t absent)
{
    const json_t *found = json_object_get(map->object, key);

    return found ? (size_t)json_integer_value(found) : absent;
}

void string_map_set(struct string_map *map, const char *key, size_t number)
{
    json_t *found = json_object_get(map->object, key);

    if (!map->object)
        map->object = json_object();
    if (found)
        json_integer_set(found, (json_int_t)number);
    else
        json_object_set_new_nocheck(map->object, key, json_integer((json_int_t)number));
}

void string_map_free(struct string_map *map)
{
    json_decref(map->object);
    map->object = NULL;
}
