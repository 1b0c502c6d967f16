/* Texts, lists and findings that are made one by one, and freed together. */
#pragma once

#include "model/record.h"

/* Zero it to start. */
struct arena {
    struct strings texts;
    struct strings **lists;
    size_t list_count;
    struct finding **findings;
    size_t finding_count;
};

/* Frees all that it holds. It can then be used again. */
void arena_clear(struct arena *arena);

const char *arena_text(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
const char *arena_vtext(struct arena *arena, const char *format, va_list args) PRINTF_LIKE(2, 0);
struct strings *arena_list(struct arena *arena);
const char *arena_join(struct arena *arena, const struct strings *list);

/* As a hostlist, cut to fit in a sentence. */
const char *arena_fold(struct arena *arena, struct strings *names);

/* `node` may be NONE and `hca` NULL. The words that follow are the message. */
struct finding *finding_make(struct arena *arena, enum finding_kind kind, enum severity severity,
                             size_t node, const char *hca, const char *format, ...)
    PRINTF_LIKE(6, 7);
/* A part that it already has is not added again. */
void finding_add_part(struct finding *finding, size_t node, size_t hca);
void finding_advise(struct finding *finding, const char *format, ...) PRINTF_LIKE(2, 3);
