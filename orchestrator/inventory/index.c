#include "inventory/index.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/alloc.h"

struct key {
    const char *name;
    size_t place;
};

static int compare_keys(const void *a, const void *b)
{
    return strcasecmp(((const struct key *)a)->name, ((const struct key *)b)->name);
}

bool index_find(const struct name_index *index, const char *name, size_t *place)
{
    struct key **found = tfind(&(struct key){.name = name}, &index->tree, compare_keys);

    if (found)
        *place = (*found)->place;
    return found;
}

size_t index_claim(struct name_index *index, const char *name, size_t place)
{
    size_t size = strlen(name) + 1;
    struct key *key = xcalloc(1, sizeof *key + size), **kept;

    *key = (struct key){memcpy(key + 1, name, size), place};
    kept = tsearch(key, &index->tree, compare_keys);
    if (!kept)
        abort();
    place = (*kept)->place;
    if (*kept != key)
        free(key);
    return place;
}

void index_free(struct name_index *index)
{
    tdestroy(index->tree, free);
    index->tree = NULL;
}
