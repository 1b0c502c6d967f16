/* "Did you mean ...?" */
#pragma once

#include <stddef.h>

struct suggestion {
    const char *typed;
    const char *best; /* NULL while nothing is near enough */
    size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *word);
