#include "runner/region.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    BLOCK_BYTES = 4096,
    ALIGNMENT = alignof(int64_t), /* enough for every type of field */
};

struct region_block {
    struct region_block *next;
    size_t free_bytes; /* at the start of `bytes` */
    alignas(ALIGNMENT) char bytes[];
};

void *region_allocate(struct region *region, size_t size)
{
    struct region_block **place = &region->blocks, *block = *place;

    size = roundup(size, (size_t)ALIGNMENT);
    if (!block || block->free_bytes < size) {
        /* What is large gets a block of its own, behind the one that is being filled. */
        size_t room = size > BLOCK_BYTES / 8 ? size : BLOCK_BYTES;

        if (block && room == size)
            place = &block->next;
        block = xreallocarray(NULL, sizeof *block + room, 1);
        *block = (struct region_block){*place, room};
        *place = block;
    }
    return block->bytes + (block->free_bytes -= size);
}

/* Frees `owned`, and returns `equal` in its place, or else a copy. */
static void *replace(struct region *region, void *owned, size_t size, void *equal)
{
    void *kept = equal || size == 0 ? equal : memcpy(region_allocate(region, size), owned, size);

    free(owned);
    return kept;
}

static void take_text(struct region *region, char **text, char *similar)
{
    if (*text)
        *text =
            replace(region, *text, strlen(*text) + 1, text_equal(*text, similar) ? similar : NULL);
}

static void take_json(struct region *region, json_t **json, json_t *similar)
{
    if (json_equal(*json, similar)) {
        json_decref(*json);
        *json = similar;
    } else if (*json) {
        region->objects = region->objects ? region->objects : json_array();
        json_array_append_new(region->objects, *json);
    }
}

struct list {
    void *items;
    size_t count;
};

/* Empty for a `value` that is NULL. */
static struct list list_of(const struct field *field, const char *value)
{
    const struct strings *texts;

    if (!value)
        return (struct list){0};
    if (field->type == FIELD_LIST)
        return (struct list){*(void *const *)(value + field->offset),
                             *(const size_t *)(value + field->count_offset)};
    texts = (const struct strings *)(value + field->offset);
    return (struct list){texts->items, texts->count};
}

/* Returns where the items are now. */
static void *take_list(struct region *region, const struct field *field, struct list list,
                       struct list similar, enum region_sharing sharing)
{
    size_t size = field->type == FIELD_LIST ? field->schema->size : sizeof(char *);
    bool equal;

    for (size_t i = 0; i < list.count; i++) {
        void *item = (char *)list.items + i * size;
        void *other = i < similar.count ? (char *)similar.items + i * size : NULL;

        if (field->type == FIELD_LIST)
            region_take(region, field->schema, item, other, sharing);
        else
            take_text(region, item, other ? *(char **)other : NULL);
    }
    equal = sharing == REGION_SHARE_LISTS_TOO && list.items && similar.items &&
            list.count == similar.count &&
            memcmp(list.items, similar.items, list.count * size) == 0;
    return replace(region, list.items, list.count * size, equal ? similar.items : NULL);
}

void region_take(struct region *region, const struct schema *schema, void *value,
                 const void *similar, enum region_sharing sharing)
{
    for (size_t i = 0; i < schema->field_count; i++) {
        const struct field *field = &schema->fields[i];
        const void *other = similar ? (const char *)similar + field->offset : NULL;
        void *at = (char *)value + field->offset;

        if (field->type == FIELD_TEXT || field->type == FIELD_NAME)
            take_text(region, at, other ? *(char *const *)other : NULL);
        else if (field->type == FIELD_JSON)
            take_json(region, at, other ? *(json_t *const *)other : NULL);
        else if (field->type == FIELD_OBJECT)
            region_take(region, field->schema, at, other, sharing);
        else if (field->type == FIELD_STRINGS)
            ((struct strings *)at)->items =
                take_list(region, field, list_of(field, value), list_of(field, similar), sharing);
        else if (field->type == FIELD_LIST)
            *(void **)at =
                take_list(region, field, list_of(field, value), list_of(field, similar), sharing);
    }
}

void region_free(struct region *region)
{
    for (struct region_block *block = region->blocks, *next; block; block = next) {
        next = block->next;
        free(block);
    }
    json_decref(region->objects);
    *region = (struct region){0};
}
