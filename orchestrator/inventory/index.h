/* Names, in any case, to places in an array. Zero it to start. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct name_index {
    void *tree;
};

bool index_find(const struct name_index *index, const char *name, size_t *place);

/* Gives a new name `place`. Returns the place that the name has from now on. */
size_t index_claim(struct name_index *index, const char *name, size_t place);

void index_free(struct name_index *index);
