#include "history/pool.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

struct pool_entry {
    const void *bytes;
    size_t size;
    json_t *json; /* of which the bytes are the text, or NULL */
    int64_t copy[];
};

static int compare_entries(const void *x, const void *y)
{
    const struct pool_entry *a = x, *b = y;

    return a->size != b->size ? (a->size > b->size) - (a->size < b->size)
                              : memcmp(a->bytes, b->bytes, a->size);
}

static struct pool_entry *keep(struct pool *pool, const void *bytes, size_t size)
{
    struct pool_entry **found =
        tfind(&(struct pool_entry){bytes, size}, &pool->tree, compare_entries);
    struct pool_entry *entry;

    if (found)
        return *found;
    entry = xcalloc(1, sizeof *entry + size);
    entry->bytes = memcpy(entry->copy, bytes, size);
    entry->size = size;
    alloc_checked(tsearch(entry, &pool->tree, compare_entries));
    return entry;
}

char *pool_text(struct pool *pool, const char *text)
{
    return text ? (char *)keep(pool, text, strlen(text) + 1)->copy : NULL;
}

static json_t *keep_json(struct pool *pool, json_t *json)
{
    char *text = json ? json_dumps(json, JSON_COMPACT | JSON_ENCODE_ANY) : NULL;
    struct pool_entry *entry = text ? keep(pool, text, strlen(text)) : NULL;

    free(text);
    if (entry && !entry->json)
        entry->json = json_incref(json);
    return entry ? entry->json : NULL;
}

/* Once their texts are shared, lists that are equal have the same bytes. */
static void *keep_list(struct pool *pool, const struct schema *schema, const char *items,
                       size_t count)
{
    char *copy = xcalloc(count, schema->size);
    void *kept;

    for (size_t i = 0; i < count; i++)
        pool_copy(pool, schema, items + i * schema->size, copy + i * schema->size);
    kept = count ? keep(pool, copy, count * schema->size)->copy : NULL;
    free(copy);
    return kept;
}

static void copy_field(struct pool *pool, const struct field *field, const char *from, char *to)
{
    const void *old = from + field->offset;
    void *new = to + field->offset;
    size_t count;

    switch (field->type) {
    case FIELD_BOOL:
        *(bool *)new = *(const bool *)old;
        break;
    case FIELD_INT:
    case FIELD_ENUM:
        *(int *)new = *(const int *)old;
        break;
    case FIELD_INT64:
    case FIELD_REAL:
        memcpy(new, old, sizeof(int64_t));
        break;
    case FIELD_TEXT:
    case FIELD_NAME:
        *(char **)new = pool_text(pool, *(char *const *)old);
        break;
    case FIELD_JSON:
        *(json_t **)new = keep_json(pool, *(json_t *const *)old);
        break;
    case FIELD_OBJECT:
        pool_copy(pool, field->schema, old, new);
        break;
    case FIELD_LIST:
        memcpy(&count, from + field->count_offset, sizeof count);
        memcpy(to + field->count_offset, &count, sizeof count);
        *(void **)new = keep_list(pool, field->schema, *(char *const *)old, count);
        break;
    case FIELD_STRINGS:
        break;
    }
}

void pool_copy(struct pool *pool, const struct schema *schema, const void *from, void *to)
{
    memset(to, 0, schema->size);
    for (size_t i = 0; i < schema->field_count; i++)
        copy_field(pool, &schema->fields[i], from, to);
}

static void free_entry(void *entry)
{
    json_decref(((struct pool_entry *)entry)->json);
    free(entry);
}

void pool_free(struct pool *pool)
{
    tdestroy(pool->tree, free_entry);
    pool->tree = NULL;
}
