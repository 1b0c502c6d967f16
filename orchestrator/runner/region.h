/* Holds values that are only read from now on, with one copy of what they have in common. */
#pragma once

#include "common/schema.h"

/* Zero it to start. */
struct region {
    struct region_block *blocks; /* the newest first */
    json_t *objects;             /* an array of the JSON members of its values */
};

enum region_sharing {
    REGION_SHARE_TEXTS, /* for a value whose lists are changed later, or told apart by address */
    REGION_SHARE_LISTS_TOO,
};

/*
 * Moves all that `value` points to into the region, so `value` is not to be freed any more.
 * Wherever it equals `similar`, a value in the same region, it points to the same memory. That may
 * be NULL.
 */
void region_take(struct region *region, const struct schema *schema, void *value,
                 const void *similar, enum region_sharing sharing);

/* Memory that is not zeroed, and lasts as long as the region. */
void *region_allocate(struct region *region, size_t size) NEVER_NULL;

void region_free(struct region *region);
