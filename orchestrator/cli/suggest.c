#include "cli/suggest.h"

#include <string.h>

enum {
    WORD_MAX = 32,
    EDITS_MAX = 2
};

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

static size_t edit_distance(const char *a, const char *b)
{
    size_t length = strlen(b), row[WORD_MAX + 1];

    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;

        for (size_t j = 1; j <= length; j++) {
            size_t swapped = diagonal + (*a != b[j - 1]);

            diagonal = row[j];
            row[j] = least(swapped, least(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

void suggestion_offer(struct suggestion *suggestion, const char *word)
{
    size_t distance;

    if (strlen(word) > WORD_MAX || strlen(suggestion->typed) <= EDITS_MAX)
        return;
    distance = edit_distance(suggestion->typed, word);
    if (distance > EDITS_MAX && !strstr(word, suggestion->typed))
        return;
    if (!suggestion->best || distance < suggestion->distance) {
        suggestion->best = word;
        suggestion->distance = distance;
    }
}
