/* Keeps one copy of each text and list, of which the nodes of a fleet have nearly all in common. */
#pragma once

#include "common/schema.h"

/* Zero it to start. What it hands out must not be changed, and lasts until pool_free. */
struct pool {
    void *tree;
};

/* NULL gives NULL. */
char *pool_text(struct pool *pool, const char *text);

/* Copies the members that the schema lists, but for lists of strings, and zeroes the others. */
void pool_copy(struct pool *pool, const struct schema *schema, const void *from, void *to);

void pool_free(struct pool *pool);
